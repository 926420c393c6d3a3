# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# One prefix, in which files are replaced as a package manager does it.

mount -t tmpfs -o mode=755 versions "$B4NS_PREFIX"

install_old() {
	find "$B4NS_PREFIX" -mindepth 1 -delete
	cp -a "$OLD_STAGE$B4NS_PREFIX/." "$B4NS_PREFIX"
}

# upgrade [FOLDER]: of everything, or of that folder of the prefix
upgrade() {
	cp -a --remove-destination "$B4NS_STAGE$B4NS_PREFIX/${1:-.}/." "$B4NS_PREFIX/${1:-.}"
}
