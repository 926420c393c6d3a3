/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who has a forwarder's ports: the forwarder, or the supervisor. */

#include "stand_in.h"

#include <syslog.h>

#include "child.h"
#include "files.h"
#include "settings.h"

/*
 * A forwarder starts before anybody can know whether its container is accelerated, and stopping
 * pasta again takes 50 ms, since the kernel must take its device down.  So this guesses, from
 * podman's own arguments.  Where the wrapper comes, a wrong guess costs only that time.  Where it
 * does not, pasta would be started anew under a running container.  A container keeps the runtime
 * that it was made with, so only one that this command makes is known to have the wrapper.
 */
static bool expects_acceleration(const struct wrapped *wrapped)
{
	scoped_string line = parents_command_line();
	const char *run = strstr(line, " run "), *start = strstr(line, "start ");

	if (!run || (start && start < run) || strstr(line, " --runtime") ||
	    strstr(line, " --requires") || strcasestr(line, ANNOTATION "=false"))
		return false;
	return wrapped->all || strcasestr(line, ANNOTATION);
}

bool stand_in_prepare(const struct wrapped *wrapped)
{
	bool expected = expects_acceleration(wrapped);
	struct supervisor supervisor;

	return supervisor_find(&supervisor, expected, NULL) == 0 && expected;
}

int stand_in_forward(struct forwarder *forwarder, enum custody custody, struct b4ns_error *err)
{
	int r = forwarder->custody == HELD_BACK ? forwarder->resume(forwarder, err) : 0;

	if (r == 0)
		forwarder->custody = custody;
	return r;
}

static int supervise(struct forwarder *forwarder, const struct supervisor *supervisor,
		     const struct client_container *container, struct b4ns_error *err)
{
	int r = 0;

	if (forwarder->custody == FORWARDED)
		r = forwarder->release(forwarder, err);
	if (r < 0)
		return r;
	forwarder->custody = HELD_BACK;
	r = supervisor_give_ports(supervisor, container, forwarder->ports, NULL, NULL, err);
	if (r < 0)
		return r;
	forwarder->custody = SUPERVISED;
	forwarder->id = forwarder->id ?: text_printf("%s", container->id);
	return 0;
}

static int keep(struct forwarder *forwarder, const char *cause, struct b4ns_error *err)
{
	if (forwarder->custody != KEPT)
		error_format(&forwarder->why_kept, "%s", cause);
	if (forwarder->custody == SUPERVISED)
		forwarder->custody = HELD_BACK;
	return stand_in_forward(forwarder, KEPT, err);
}

/*
 * Ports that were given are given again: they go with the supervisor, and with the namespace's last
 * process.  Under their first id that changes nothing for a supervisor that still has them.
 */
int stand_in_settle(struct forwarder *forwarder, struct json_object *record, int netns,
		    struct b4ns_error *err)
{
	struct client_container container = record_describe(record, netns);
	bool given = forwarder->custody == SUPERVISED;
	struct supervisor supervisor;
	scoped_json left = NULL;
	int r;

	if (!record_is_accelerated(record)) {
		if (!given)
			return keep(forwarder,
				    "the first container of its network is not accelerated", err);
		container.annotations = NULL;
	}
	r = supervisor_find(&supervisor, false, err);
	/* One that is slow to answer has not let go of them. */
	if (r < 0)
		return given && r != -ENOENT ? 0 : keep(forwarder, err->message, err);
	container.id = forwarder->id ?: container.id;
	if (forwarder->custody != KEPT) {
		if (supervise(forwarder, &supervisor, &container, err) == 0)
			return 0;
		syslog(LOG_WARNING, "ports of %s stay with the engine's forwarder: %s",
		       record_title(record), err->message);
		r = keep(forwarder, err->message, err);
	}
	/* They are taken, so the supervisor only learns of them, for "b4ns status". */
	if (r == 0 && forwarder->ports)
		supervisor_give_ports(&supervisor, &container, forwarder->ports, &left,
				      forwarder->why_kept.message, NULL);
	return r;
}
