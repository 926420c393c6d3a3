/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "startup.h"

#include <string.h>

#include "log.h"

#define MAX_ACTIVATED 65536

unsigned int take_activated_sockets(void)
{
	unsigned long pid, count;

	if (!text_to_number(getenv("LISTEN_PID") ?: "", INT32_MAX, &pid) ||
	    (pid_t)pid != getpid() ||
	    !text_to_number(getenv("LISTEN_FDS") ?: "", MAX_ACTIVATED, &count))
		return 0;
	unsetenv("LISTEN_PID");
	unsetenv("LISTEN_FDS");
	unsetenv("LISTEN_FDNAMES");
	return count;
}

int offer_activated_sockets(struct b4ns_ctx *ctx, unsigned int count, struct b4ns_error *err)
{
	for (int fd = 3; fd < 3 + (int)count; fd++) {
		int r = b4ns_publish_offer_socket(ctx, fd, B4NS_PORT_ACTIVATED);

		if (r < 0)
			return fail(err, r, "descriptor %d, from socket activation: %s", fd,
				    r == -EINVAL ? "not a bound TCP or UDP socket" : strerror(-r));
		close(fd);
	}
	return 0;
}

int apply_redirect(struct b4ns_ctx *ctx, const char *argument, struct b4ns_error *err)
{
	const char *equals = strchr(argument, '=');
	char *from;
	int r;

	if (!equals)
		return fail(err, -EINVAL,
			    "--redirect: '%.80s' is not ADDRESS:PORT=TARGET[,TARGET]...", argument);
	from = strndup(argument, (size_t)(equals - argument));
	if (!from)
		return fail(err, -ENOMEM, "out of memory");
	r = b4ns_redirect_set(ctx, from, equals + 1, B4NS_REDIRECT_GRAFT, err);
	free(from);
	return r;
}

static int report_port(void *userdata, const struct b4ns_port *port)
{
	if (port->flags & B4NS_PORT_PICKED)
		log_info("published %s", port->spec);
	return 0;
}

void report_picked_ports(struct b4ns_ctx *ctx)
{
	b4ns_publish_foreach(ctx, NULL, report_port, NULL);
}
