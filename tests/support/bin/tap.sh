# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Shell tests that speak TAP. A test is a function whose name is a claim:
#
#	. tap.sh
#	test_remote_is_reachable() { assert_contains "$(ip route)" default; }
#	run_tests "$@"
#
# Each runs in a subshell under "set -e", with its output shown only if it fails. Its background
# jobs are ended with it.

fail() {
	echo "$*" >&2
	exit 1
}

# skip REASON: this test, or before run_tests all of them
skip() {
	if [[ " ${FUNCNAME[*]} " == *" run_tests "* ]]; then
		echo "$*"
		exit 77
	fi
	printf '1..1\nok 1 - %s # SKIP %s\n' "${0##*/}" "$*"
	exit 0
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "expected '$2' in '$1'"
}

# assert_fails COMMAND...: for use in place of "!", which "set -e" overlooks
assert_fails() {
	if "$@"; then
		fail "expected to fail: $*"
	fi
}

# assert_refuses STATUS PART COMMAND...: it fails so, with one line that holds PART
assert_refuses() {
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	assert_contains "$output" "$2"
	assert_equal "$status" "$1"
	assert_equal "$(wc -l <<<"$output")" 1
}

# wait_for COMMAND...: repeats it until it succeeds, for $PATIENCE seconds at most
wait_for() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))

	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || fail "gave up waiting for: $*"
		sleep 0.02
	done
}

# listening PORT [WRAPPER...]: is there a TCP listener, here or where WRAPPER (on-remote) leads?
listening() {
	[ -n "$("${@:2}" ss -Hltn "sport = :$1")" ]
}

end_jobs() {
	local job

	for job in $(jobs -p); do
		kill "$job" 2>/dev/null || true
	done
	wait
}

# run_tests [FUNCTION...]: runs those, or every test_* function; fails if one of them does
run_tests() {
	local names=("$@") name log status number=0 failed=0

	[ $# -gt 0 ] || mapfile -t names < <(compgen -A function test_)
	echo "1..${#names[@]}"
	set +e
	for name in "${names[@]}"; do
		log=$(mktemp -p "${LAB:-/tmp}")
		(
			set -eE -o pipefail
			trap 'echo "line $LINENO: status $?: $BASH_COMMAND" >&2' ERR
			trap end_jobs EXIT
			"$name"
		) >>"$log" 2>&1
		status=$?
		number=$((number + 1))
		case $status in
		0) echo "ok $number - ${name#test_}" ;;
		77) echo "ok $number - ${name#test_} # SKIP $(tail -n 1 "$log")" ;;
		*)
			echo "not ok $number - ${name#test_}"
			sed 's/^/# /' "$log"
			failed=1
			;;
		esac
		rm -f "$log"
	done
	return "$failed"
}
