#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Runs the examples of the manual: each "sh" block of README.md and docs/runtimes.md, and each fenced
# block under EXAMPLES in a man page. A block is one "bash -e" script of the user's, in a new folder.
# What it leaves in the background must not fail, and is ended afterwards.
#
# Stand-ins: the nginx image is this machine's nginx, example.org is the remote, and ./bundle runs a
# program that fetches a page.
. bundle.sh
. cli.sh

top=$(dirname "$(realpath "$0")")/../..
image=docker.io/library/nginx

# extract FILE: writes each example to blocks/NAME-LINE
extract() {
	awk -v name="blocks/$(basename "$1" .scd)" '
		/^```/ && inside { inside = 0; next }
		/^```/ {
			inside = 1
			wanted = FILENAME ~ /\.scd$/ ? section ~ /^# EXAMPLE/ : $0 == "```sh"
			file = name "-" FNR
			next
		}
		!inside && /^# / { section = $0 }
		inside && wanted {
			if (FILENAME ~ /\.scd$/)
				gsub(/\\\\/, "\\")
			print >file
		}' "$1"
}

make_image() {
	local rootfs

	rootfs=$(make-rootfs)
	mkdir -p "$rootfs/var/lib/nginx" "$rootfs/var/log/nginx"
	echo 'daemon off; pid /tmp/pid; events {} http { server { listen 80; return 200 "nginx"; } }' \
		>"$rootfs/etc/nginx.conf"
	tar -C "$rootfs" --owner=0 --group=0 -c . | as-user podman import --quiet \
		--change 'CMD ["/usr/sbin/nginx", "-c", "/etc/nginx.conf"]' - "$image"
	as-user mkdir -p home/.config/containers/containers.conf.d
	printf '[containers]\nvolumes = ["/usr:/usr:ro"]\n' \
		>home/.config/containers/containers.conf.d/usr.conf
}

make_stand_ins() {
	make_image
	echo "${remote[0]} example.org" >>/etc/hosts
	on-remote socat TCP-LISTEN:80,fork,reuseaddr \
		'SYSTEM:sed -un /^.$/q; echo HTTP/1.0 200 OK; echo; echo example' &
	wait_for listening 80 on-remote
}

run_block() {
	local script=$LAB/blocks/$1 status=0

	as-user mkdir "$1"
	cd "$1"
	make_bundle bundle curl -sS "http://${remote[0]}/"
	if grep -q ^runc "$script"; then
		wire_runc_bundle bundle
	else
		wire_bundle bundle
	fi
	cat "$script"
	# shellcheck disable=SC2016 # the inner shell expands it
	as-user PKG_CONFIG_PATH="$B4NS_PREFIX/lib/pkgconfig" ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 \
		timeout 120 bash -eo pipefail -c '
			finish() {
				podman rm --all --force --time 0
				for job in $(jobs -p); do
					kill "$job" 2>/dev/null || true
					wait "$job" || [ $? = 143 ] || exit 1
				done
			}
			trap finish EXIT
			. "$0"' "$script" </dev/null || status=$?
	as-user b4ns setup podman --undo
	stop_supervisors
	return "$status"
}

mkdir blocks
for file in "$top"/README.md "$top"/docs/runtimes.md "$top"/man/*.scd; do
	extract "$file"
done
make_stand_ins >&2
for block in blocks/*; do
	eval "test_example_${block#*/}() { run_block ${block#*/}; }"
done
run_tests "$@"
