#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What b4ns setup does to the user's files. Each test has a home of its own.
# shellcheck disable=SC2016 # jq's variables
. engines.sh

new_home() {
	home=$(as-user mktemp -d "$LAB/a \$trange 'home\" 100%.XXX")
	scripts=$home/.local/lib/bypass4netns
	daemon=$home/.config/docker/daemon.json
}

setup() {
	as-user HOME="$home" b4ns setup "$@"
}

# put FILE: makes standard input the user's file
put() {
	as-user mkdir -p "${1%/*}"
	as-user tee "$1" >/dev/null
}

snapshot() {
	(cd "$home" && find . -printf '%p %m %l\n' -type f -exec md5sum {} + | sort)
}

# assert_repeats_and_undoes ENGINE
assert_repeats_and_undoes() {
	local before once

	before=$(snapshot)
	setup "$1" --all
	once=$(snapshot)
	[ "$once" != "$before" ]
	setup "$1"
	setup "$1" --all
	assert_equal "$(snapshot)" "$once"
	setup "$1" --undo
	assert_equal "$(snapshot)" "$before"
	setup "$1" --undo
	assert_equal "$(snapshot)" "$before"
}

test_empty_home_is_empty_again_after_undo() {
	new_home
	assert_repeats_and_undoes podman
	assert_repeats_and_undoes Docker
	assert_repeats_and_undoes nerdctl
}

test_podmans_own_runtime_and_helpers_stay_in_use() {
	new_home
	printf '#!/bin/sh\necho "mine $*"\n' | put "$home/own/crun"
	chmod +x "$home/own/crun"
	printf '[engine]\r\nhelper_binaries_dir = ["/opt", "/usr/lib/podman"]\r\n[engine.runtimes]\r\ncrun = [%s]\r\n' \
		"$(jq -n --arg path "$home/own/crun" '$path')" | put "$home/.config/containers/containers.conf"
	assert_repeats_and_undoes podman
	setup podman
	assert_equal "$(as-user "$scripts/podman/crun" --version)" "mine --version"
	grep -q '"/opt"' "$home/.config/containers/containers.conf.d/zz-bypass4netns.conf"
}

test_podman_with_helpers_elsewhere_keeps_its_list() {
	new_home
	printf '[engine]\nhelper_binaries_dir = ["$BINDIR/../libexec"]\n' |
		put "$home/.config/containers/containers.conf"
	assert_contains "$(setup podman)" "Ports stay with podman's forwarder"
	assert_fails grep helper "$home/.config/containers/containers.conf.d/zz-bypass4netns.conf"
}

test_dockers_settings_come_back_byte_for_byte() {
	new_home
	printf '{"mtu":1400,\r\n "default-runtime": "runc", "runtimes": {"x": {"path": "/x"}}}' |
		put "$home/dotfiles/docker.json"
	chmod 600 "$home/dotfiles/docker.json"
	as-user mkdir -p "${daemon%/*}"
	as-user ln -s ../../dotfiles/docker.json "$daemon"
	assert_repeats_and_undoes docker
	setup docker
	assert_equal "$(jq -c '[.mtu, .runtimes.x.path]' "$daemon") $(stat -Lc %a "$daemon")" '[1400,"/x"] 600'
	[ -L "$daemon" ]
}

test_dockers_own_runtime_and_proxy_stay_in_use() {
	new_home
	echo '{"default-runtime": "fast", "runtimes": {"fast": {"path": "/usr/bin/crun", "runtimeArgs": ["--debug"]}},
		"userland-proxy-path": "/bin/echo"}' | put "$daemon"
	assert_repeats_and_undoes docker
	setup docker
	assert_equal "$(jq -c '[."default-runtime", .runtimes.fast.runtimeArgs]' "$daemon")" '["fast",["--debug"]]'
	assert_contains "$(as-user "$(jq -r .runtimes.fast.path "$daemon")" --version)" "crun version"
	assert_equal "$(as-user "$(jq -r '."userland-proxy-path"' "$daemon")" -newer)" -newer
}

test_undo_keeps_what_the_user_has_changed_since() {
	new_home
	setup docker
	jq '.mtu = 1400' "$daemon" >edited
	put "$daemon" <edited
	setup docker --all
	setup docker --undo
	assert_equal "$(jq -c . "$daemon")" '{"mtu":1400}'
}

# assert_refused PART ENGINE FILE TEXT: and nothing has changed
assert_refused() {
	local before

	new_home
	echo "$4" | put "$home/.config/$3"
	before=$(snapshot)
	assert_refuses 1 "$1" setup "$2"
	assert_equal "$(snapshot)" "$before"
}

test_file_that_cannot_be_parsed_or_served_is_refused() {
	assert_refused "ends too early" docker docker/daemon.json '{"mtu": 1400'
	assert_refused "not JSON" docker docker/daemon.json '{"mtu": 1400, /* "debug": true */ }'
	assert_refused '"runtimes" is not' docker docker/daemon.json '{"runtimes": []}'
	assert_refused "is 'kata'" docker docker/daemon.json \
		'{"default-runtime": "kata", "runtimes": {"kata": {"runtimeType": "io.containerd.kata.v2"}}}'
	assert_refused "line 2" podman containers/containers.conf $'[engine]\nruntime = "crun'
	assert_refused "is 'krun'" podman containers/containers.conf $'[engine]\nruntime = "krun"'
}

test_wrong_use_is_refused() {
	new_home
	assert_refuses 1 rootless b4ns setup podman
	assert_refuses 2 lxc setup lxc
	assert_contains "$(as-user HOME="$home" CONTAINERS_CONF=/dev/null b4ns setup podman 2>&1 || true)" \
		CONTAINERS_CONF
}

test_nerdctls_services_keep_their_path() {
	new_home
	printf '[Service]\nEnvironment=PATH=/opt/bin:/usr/sbin\n' |
		put "$home/.config/systemd/user/containerd.service"
	assert_repeats_and_undoes nerdctl
	setup nerdctl
	grep -qF '100%%' "$home/.config/systemd/user/containerd.service.d/bypass4netns.conf"
	grep -qF '/nerdctl:/opt/bin:/usr/sbin"' "$home/.config/systemd/user/containerd.service.d/bypass4netns.conf"
	assert_contains "$(as-user PATH="$scripts/nerdctl:$LAB_PATH" runc --version)" "runc version"
}

# assert_path SERVICE PATH: what follows our folder in its drop-in
assert_path() {
	assert_equal "$(sed -n 's|^Environment=.*/nerdctl:||p' \
		"$home/.config/systemd/user/$1.service.d/bypass4netns.conf")" "$2\""
}

test_nerdctls_path_is_found_as_systemd_would() {
	new_home
	printf '#!/bin/sh\necho mine\n' | put "$home/bin/runc"
	put "$home/bin/systemctl" <<-'END'
		#!/bin/sh
		[ "$2" != show-environment ] || printf '%s\n' MANPATH=/no "PATH=\$'/the manager/1%:/bin'" Z=1
	END
	chmod +x "$home"/bin/*
	printf '[Service]\r\n#Environment=PATH=/no\r\nEnvironment = A=1 \\\r\n "PATH=%%h/bin:/a b" B=2\r\n' |
		put "$home/.local/share/systemd/user/containerd.service"
	as-user HOME="$home" PATH="$home/bin:$LAB_PATH" b4ns setup nerdctl
	assert_path buildkit '/the manager/1%%:/bin'
	setup nerdctl
	assert_path containerd '%h/bin:/a b'
	assert_equal "$(as-user "$scripts/nerdctl/runc" --version)" mine

	printf '[Service]\nEnvironment=PATH="/drop in":/usr/sbin\n' |
		put "$home/.config/systemd/user/containerd.service.d/10-path.conf"
	setup nerdctl
	assert_path containerd '/drop in:/usr/sbin'
}

# The two files that version 0.1 wrote. This uses the lab's own home.
put_old_hook() {
	local hooks=$LAB/home/.config/containers/bypass4netns.hooks.d

	jq -n '{version: "1.0.0", stages: ["precreate"], when: {annotations: {"(?i)bypa|ss4n|etns": ".*"}},
		hook: {path: "/bin/sh", args: ["sh", "-c", "exec \"$0\" hook", "\(env.B4NS_PREFIX)/bin/b4ns"]}}' |
		put "$hooks/bypass4netns.json"
	printf '[engine]\nhooks_dir = ["%s"]\n' "$hooks" |
		put "$LAB/home/.config/containers/containers.conf.d/zz-bypass4netns.conf"
}

test_with_the_old_hook_podman_is_accelerated_and_migrates() {
	make_probe_image
	start_remote
	put_old_hook
	serve first --annotation bypass4netns.publish=8000:80
	assert_ours 8000
	assert_equal "$(dial_in first)" "$switched"
	[ ! -e home/.config/containers/bypass4netns.hooks.d ]
	serve second "${on[@]}" -p 8001:80
	assert_ours 8001
	assert_equal "$(dial)" "$slow"

	# Podman does not say that this one is runc's, which refuses the killable flag.
	put_old_hook
	ctl --runtime runc create --name third --annotation bypass4netns.publish=8002:80 localhost/probe probe serve 80
	ctl start third
	assert_visit 8002 "slow 192.0.2.2"
}

run_tests "$@"
