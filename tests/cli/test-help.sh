#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# --help and completion.
# shellcheck disable=SC2016 # inner shells expand these
. cli.sh

# completions WORD...: for the last of them
completions() {
	bash -c '. /usr/share/bash-completion/bash_completion
		. "$B4NS_PREFIX/share/bash-completion/completions/$1"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
		COMP_POINT=${#COMP_LINE}
		"_${1//-/_}"
		printf "%s\n" "${COMPREPLY[@]}"' - "$@"
}

test_help_takes_a_command() {
	assert_equal "$(b4ns help run)" "$(b4ns run --help)"
}

test_completion_offers_commands_options_and_values() {
	assert_equal "$(completions b4ns pro)" profile
	assert_equal "$(completions b4ns run --ne | sort | xargs)" "--nested --network"
	assert_equal "$(completions b4ns profile --runtime r)" runc
	assert_equal "$(completions b4ns setup p)" podman
	assert_equal "$(completions b4ns-supervisor --listener)" --listener-socket
}

test_each_command_has_help_with_an_example_and_a_manual() {
	local command option manual

	for command in $(completions b4ns "" | grep -v ^-); do
		assert_contains "$(b4ns "$command" --help)" Example
		manual=$(sed 's/\\-/-/g' "$B4NS_PREFIX/share/man/man1/b4ns-$command.1")
		for option in $(completions b4ns "$command" --); do
			[ "$option" = --help ] || assert_contains "$manual" "$option"
		done
	done
}

run_tests "$@"
