#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The installed library, as a distribution and a stranger see it.
. tap.sh

here=$(dirname "$(realpath "$0")")
top=$(realpath "$here/../..")
lib=$B4NS_PREFIX/lib
export PKG_CONFIG_PATH=$lib/pkgconfig
version=$(pkg-config --modversion libbypass4netns)

declared() {
	cc -E -P "$B4NS_PREFIX/include/bypass4netns.h" | grep -oP '\bb4ns_\w+(?=\()' | sort -u
}

# needed FILE
needed() {
	objdump -p "$1" | awk '$1 == "NEEDED" { sub(/\.so.*/, "", $2); print $2 }'
}

test_the_header_and_the_exports_agree_and_all_are_versioned() {
	nm -D --defined-only --with-symbol-versions "$lib/libbypass4netns.so" | awk '$2 != "A" { print $3 }' >exports
	assert_equal "$(sed 's/@@.*//' exports | sort)" "$(declared)"
	assert_fails grep -v '^b4ns_[a-z_]*@@[A-Z0-9_]*_[0-9.]*$' exports
}

test_the_static_library_has_no_other_global_names() {
	assert_equal "$(nm -g --defined-only "$lib/libbypass4netns.a" | awk 'NF == 3 && $3 !~ /^b4ns_/')" ""
}

test_each_function_program_and_command_has_a_manual_page() {
	local name

	for name in $(declared); do
		grep -q "$name" "$B4NS_PREFIX/share/man/man3/$name.3"
	done
	for name in $(ls "$B4NS_PREFIX/bin") $(b4ns --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/b4ns-\1/p'); do
		test -s "$B4NS_PREFIX/share/man/man1/$name.1"
	done
}

# abi_is_kept [SED_SCRIPT]: as if the baseline had been what the script makes of it
abi_is_kept() {
	[ "$(uname -m)" = x86_64 ] || skip "the baseline is for x86-64"
	sed -E "${1:-}" "$here/libbypass4netns.abi" >baseline
	[ $# = 0 ] || assert_fails cmp -s baseline "$here/libbypass4netns.abi"
	"$here/abi" check "$lib/libbypass4netns.so" baseline
}

test_the_abi_keeps_all_that_the_baseline_has() {
	abi_is_kept
}

test_the_abi_may_gain_a_function_or_a_constant() {
	abi_is_kept "/<elf-symbol name='b4ns_ctx_free'/d; /<function-decl name='b4ns_ctx_free'/,/<.function-decl>/d"
	abi_is_kept "/<enumerator name='B4NS_REASON_UDP'/d"
}

test_the_abi_may_lose_or_change_nothing() {
	assert_fails abi_is_kept "s/b4ns_ctx_free/b4ns_ctx_gone/g"
	assert_fails abi_is_kept "/<function-decl name='b4ns_ctx_free'/{n;d}"
	assert_fails abi_is_kept "s/(B4NS_REASON_UDP' value=')/\11/"
	assert_fails abi_is_kept "s/(name='b4ns_error' size-in-bits=')2048/\11024/"
	assert_fails abi_is_kept "/<class-decl name='b4ns_port'/,/<.class-decl>/s/in-bits='128'/in-bits='144'/"
}

test_the_library_needs_only_libc_libseccomp_libmnl_and_libnl() {
	assert_equal "$(needed "$lib/libbypass4netns.so" | grep -Ev '^(ld-|lib(c|seccomp|mnl|nl-3|nl-route-3)$)')" ""
	assert_fails grep curl <(needed "$B4NS_PREFIX/bin/b4ns-supervisor" && needed "$B4NS_PREFIX/bin/b4ns")
}

test_every_file_has_the_same_version() {
	assert_equal "$(b4ns --version)" "b4ns $version"
	grep -qx "## $version" "$top/CHANGELOG.md"
	grep -qx "Version: *$version" "$top/packaging/rpm/libbypass4netns.spec"
	assert_contains "$(head -n 1 "$top/packaging/debian/changelog")" "($version-"
}

test_a_stranger_builds_by_pkg_config_as_c99_and_cxx_shared_and_static() {
	local compiler shared static

	read -ra shared < <(pkg-config --cflags --libs libbypass4netns)
	read -ra static < <(pkg-config --static --cflags --libs libbypass4netns)
	for compiler in "cc -std=c99" "c++ -x c++ -std=c++11"; do
		$compiler -Wall -Wextra -pedantic -Werror -o shared "$here/stranger.c" "${shared[@]}"
		assert_contains "$(needed shared)" libbypass4netns
		assert_equal "$(as-user LD_LIBRARY_PATH="$lib" ./shared)" "$version works"
		# Debian has no static libmnl, so only our own library is linked in.
		$compiler -o static "$here/stranger.c" "${static[@]/#-lbypass4netns/-l:libbypass4netns.a}"
		assert_equal "$(as-user ./static)" "$version works"
	done
}

test_a_stranger_builds_it_as_a_meson_subproject() {
	mkdir -p project/subprojects
	cd project
	ln -s "$top" subprojects/libbypass4netns
	cp "$here/stranger.c" .
	cat >meson.build <<-END
		project('stranger', 'c', default_options: ['c_std=c99', 'buildtype=plain'])
		executable('stranger', 'stranger.c', dependencies: dependency('libbypass4netns'))
	END
	PKG_CONFIG_PATH='' meson setup build --force-fallback-for=libbypass4netns
	ninja -C build stranger
	assert_equal "$(as-user build/stranger)" "$version works"
}

run_tests "$@"
