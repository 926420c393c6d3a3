/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <string.h>

#include "child.h"
#include "files.h"
#include "find.h"
#include "run.h"

#define PASTA_RESOLVER "169.254.1.1"
#define MAX_ARGUMENTS 40

static const char *const slirp_arguments[] = {
	"--configure",	 "--mtu=65520",	     "--disable-host-loopback",
	"--enable-ipv6", "--enable-seccomp", NULL,
};

/* By default pasta joins the two loopbacks, and publishes every port. */
static const char *const pasta_arguments[] = {
	"--config-net", "--no-map-gw", "--tcp-ports",	"none",		"--udp-ports", "none",
	"--tcp-ns",	"none",	       "--udp-ns",	"none",		"--ns-ifname", UPLINK,
	"--foreground", "--quiet",     "--dns-forward", PASTA_RESOLVER, NULL,
};

enum {
	SLIRP,
	PASTA
};

static const struct stack stacks[] = {
	[SLIRP] = { .name = "slirp4netns",
		    .resolver = "10.0.2.3",
		    .announces_ipv6 = true,
		    .arguments = slirp_arguments,
		    .ready_option = "--ready-fd=3",
		    .outbound_options = { "--outbound-addr", "--outbound-addr6" } },
	/* It writes its pid file when the device is configured. */
	[PASTA] = { .name = "pasta",
		    .resolver = PASTA_RESOLVER,
		    .copies_addresses = true,
		    .arguments = pasta_arguments,
		    .ready_option = "--pid=/proc/self/fd/1",
		    .outbound_options = { "--outbound", "--outbound" } },
};

int stack_find(const char *name, const struct stack **ret, struct b4ns_error *err)
{
	for (const struct stack *stack = stacks; stack < stacks + ARRAY_SIZE(stacks); stack++) {
		scoped_string path = find_program(stack->name);

		if (name && strcasecmp(name, stack->name) != 0)
			continue;
		if (path) {
			*ret = stack;
			return 0;
		}
		if (name)
			return fail(err, -ENOENT, "%s is not on PATH", stack->name);
	}
	if (name)
		return fail(err, -EINVAL, "unknown network '%s': use slirp4netns or pasta", name);
	return fail(err, -ENOENT,
		    "neither slirp4netns nor pasta is on PATH; install slirp4netns or passt");
}

pid_t stack_start(const struct run *run, struct b4ns_error *err)
{
	const struct stack *stack = run->stack;
	scoped_string pid = text_printf("%d", run->pid);
	scoped_string addresses = text_printf("%s", run->settings.outbound_address ?: "");
	const char *argv[MAX_ARGUMENTS] = { stack->name, stack->ready_option };
	const char *outbound[2] = { NULL };
	char *rest = addresses;
	size_t argc = 2;

	for (const char *const *argument = stack->arguments; *argument; argument++)
		argv[argc++] = *argument;
	/* The slow path's traffic has the same source as the rest. */
	for (char *address; (address = strtok_r(rest, ", \t[]", &rest));)
		outbound[strchr(address, ':') != NULL] = address;
	for (size_t i = 0; i < ARRAY_SIZE(outbound); i++) {
		if (outbound[i]) {
			argv[argc++] = stack->outbound_options[i];
			argv[argc++] = outbound[i];
		}
	}
	/* Root's pasta would become nobody, who may not join the namespaces. */
	if (stack == &stacks[PASTA] && geteuid() == 0)
		argv[argc++] = "--runas=0:0";
	/* Root's sandbox is made without a user namespace, and slirp4netns 1.2.0 then unmounts the
	 * host's shared mounts along with its own. */
	if (stack == &stacks[SLIRP] && geteuid() != 0)
		argv[argc++] = "--enable-sandbox";
	argv[argc++] = pid;
	if (stack == &stacks[SLIRP])
		argv[argc++] = UPLINK;

	return child_start(
		&(struct child){ .argv = argv,
				 .ready_fd = stack == &stacks[SLIRP] ? 3 : STDOUT_FILENO },
		err);
}
