# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What the tests of b4ns share. They tell by probe.c which path a connection takes.
. lab.sh

# shellcheck disable=SC2034
{
	# Where the remote's probe listens, and what a client on the test host gets from it
	remote=(198.51.100.1 7000)
	switched="switched: slow 192.0.2.1"
	slow="slow: slow 192.0.2.1"
	# What a server behind a published port tells the remote
	handed_over="switched 192.0.2.2"
}

start_remote() {
	on-remote probe serve 7000 &>/dev/null &
	wait_for listening 7000 on-remote
}

# visit PORT: what the remote is told at that port of the test host
visit() {
	on-remote timeout 10 probe dial 192.0.2.1 "$1" 2>/dev/null | sed 's/^[a-z]*: //' | grep .
}

# assert_visit PORT EXPECTED
assert_visit() {
	assert_equal "$(wait_for visit "$1")" "$2"
}

# with_file PATH TEXT COMMAND...: runs it where the folder of PATH holds that file alone
with_file() {
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --mount sh -ec 'mount -t tmpfs none "${0%/*}"; echo "$1" >"$0"; shift; exec "$@"' "$@"
}
