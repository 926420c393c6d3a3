# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Completion for b4ns and b4ns-supervisor.  Commands and options are read from --help.

_b4ns_words() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_b4ns_options() {
	_b4ns_words "--help $("$@" --help 2>/dev/null | grep -E '^ +-' |
		sed -E 's/^ +//; s/  .*//' | grep -oE -- '--[a-z][a-z0-9-]*')"
}

# Completes an option's argument, and fails if the last word takes none.
_b4ns_argument() {
	case $prev in
	--runtime) _b4ns_words "crun runc" ;;
	--network) _b4ns_words "slirp4netns pasta" ;;
	--base | --*-socket | --*-file | --etcd-*) _filedir ;;
	-p | --publish | --ignore | --redirect | --*-address | --*-fd | --etcd | --capabilities) ;;
	*) return 1 ;;
	esac
}

_b4ns() {
	local cur prev words cword i
	_init_completion || return

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			_command_offset $((i + 1))
			return
		fi
	done
	if [ "$cword" = 1 ]; then
		_b4ns_words "--help --version $("${words[0]}" --help |
			sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')"
	elif _b4ns_argument; then
		return
	elif [[ $cur == -* ]]; then
		_b4ns_options "${words[0]}" "${words[1]}"
	else
		case ${words[1]}:$cword in
		setup:*) _b4ns_words "podman docker nerdctl containerd" ;;
		publish:2 | service:2) _b4ns_words "add remove list" ;;
		run:* | trace:*) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
		esac
	fi
}

_b4ns_supervisor() {
	local cur prev words cword
	_init_completion || return

	_b4ns_argument || _b4ns_options "${words[0]}"
}

complete -F _b4ns b4ns
complete -F _b4ns_supervisor b4ns-supervisor
