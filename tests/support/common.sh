# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Shared by the commands that build and test. They source it from the top of the checkout.

builds=${B4NS_BUILDS:-$PWD/build-test}
PATH=$PATH:/usr/sbin:/sbin

as_root() {
	if [ "$EUID" = 0 ]; then
		"$@"
	else
		sudo env PATH="$PATH" "$@"
	fi
}

# install_packages LIST...
install_packages() {
	local apt=(apt-get -qq -o DPkg::Lock::Timeout=300) wanted states

	mapfile -t wanted < <(grep -h '^[a-z]' "$@")
	if states=$(dpkg-query -Wf '${db:Status-Status}\n' "${wanted[@]}" 2>/dev/null) &&
		! grep -qvx installed <<<"$states"; then
		return
	fi
	echo "Installing packages"
	as_root "${apt[@]}" update
	as_root env DEBIAN_FRONTEND=noninteractive \
		"${apt[@]}" install --no-install-recommends "${wanted[@]}" >/dev/null
}

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# quietly COMMAND...: shows its output only if it fails
quietly() {
	local output

	output=$("$@" 2>&1) || {
		echo "$output" >&2
		return 1
	}
}

# build NAME [MESON_OPTION...]: builds in $builds/NAME
build() {
	echo "Building: $1"
	if [ ! -f "$builds/$1/build.ninja" ]; then
		quietly meson setup "$builds/$1" --prefix=/run/b4ns --libdir=lib "${@:2}"
	fi
	quietly ninja -C "$builds/$1"
}

declare -A sanitizers=([plain]=none [asan]="address,undefined" [tsan]=thread)

# stage_variant plain|asan|tsan: installs the packages, builds and stages
stage_variant() {
	install_packages tests/support/packages
	build "$1" -Dauto_features=enabled -Dwerror=true -Db_sanitize="${sanitizers[$1]}"
	stage "$1"
}

# stage NAME: installs that build where the lab looks for it
stage() {
	rm -rf "$builds/$1/stage"
	(umask 022 && quietly meson install -C "$builds/$1" --no-rebuild --destdir stage)
}

# The clang build has the fuzzers, and gives clang-tidy its commands.
build_with_clang() {
	CC=clang build clang -Dauto_features=enabled -Dwerror=true -Dfuzzers=true -Db_lundef=false \
		-Db_sanitize=address,undefined -Doptimization=1 -Dc_args=-fsanitize=fuzzer-no-link \
		-Dc_link_args=-fsanitize=fuzzer-no-link
}
