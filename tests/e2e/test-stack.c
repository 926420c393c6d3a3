/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stack behind a tap is found, however it was started. */
#include "harness.h"

static void assert_found(void)
{
	shell_at(CONTAINER, "until ip link show tap0 2>&1 | grep -q LOWER_UP; do sleep 0.05; done\n"
			    "ip address replace 10.0.2.100/24 dev tap0\n"
			    "ip route replace default via 10.0.2.1");
	assert_dials_fast(FAR4);
}

SCENARIO(pasta_that_was_given_a_path_is_found, .on = OFFLINE, .changes_host = true)
{
	shell_at(
		HOST,
		"as-user env --default-signal=PIPE pasta -q --ns-ifname=tap0 --config-net -4 -a 10.0.2.100 -n 24 -g 10.0.2.1 "
		"-t none -u none -T none -U none --no-netns-quit "
		"--userns=/proc/%1$d/ns/user --netns=/proc/%1$d/ns/net",
		getpid());
	assert_found();
}

/* A program that we may not read is undumpable, which hides its tap as Yama does. */
SCENARIO(slirp4netns_that_hides_its_tap_is_found, .on = OFFLINE, .changes_host = true)
{
	shell_at(HOST,
		 "install -m 711 \"$(command -v slirp4netns)\" /run/netns\n"
		 "as-user /run/netns/slirp4netns -c --userns-path=/proc/%1$d/ns/user "
		 "--netns-type=path /proc/%1$d/ns/net tap0 >/dev/null 2>&1 &",
		 getpid());
	shell_at(CONTAINER, "until ip route get " FAR4 "; do sleep 0.05; done >/dev/null 2>&1");
	assert_dials_fast(FAR4);
}

/* A shell stands in for the parent, and socat for the child that reads the tap. */
static void start_rootlesskit(void)
{
	shell_at(HOST,
		 "install /bin/sh /run/netns/rootlesskit\n"
		 "as-user /run/netns/rootlesskit -c 'nsenter -t %d -U -n --preserve-credentials "
		 "socat -u TUN:10.0.2.100/24,tun-type=tap,tun-name=tap0,iff-up /dev/null; :' "
		 "--net=gvisor-tap-vsock >/dev/null 2>&1 &",
		 getpid());
}

SCENARIO(rootlesskits_own_stack_is_found, .on = OFFLINE, .changes_host = true)
{
	start_rootlesskit();
	assert_found();
	assert_false(is_switched("10.0.2.1", 1));
}
