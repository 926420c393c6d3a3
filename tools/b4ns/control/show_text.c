/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdarg.h>
#include <stdio.h>

#include "advice.h"
#include "fields.h"
#include "show.h"

/* One line, whatever a container or an engine has put into its parts. */
PRINTF(1, 2) static void say(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_sanitize(line);
	puts(line);
}

static void say_heading(struct json_object *container, const char *verdict)
{
	char id[SHORT_NAME_MAX];

	short_name(text_at(container, "id"), id);
	if (strcmp(id, title_of(container).text) != 0)
		say("container %s (%s): %s", title_of(container).text, id, verdict);
	else
		say("container %s: %s", id, verdict);
}

static void say_ports(struct json_object *owner)
{
	array_foreach(port, member(owner, "ports"))
		say("  port %s%s", port_format(port).text,
		    json_member_number(port, "exported") ? " (exported)" : "");
	array_foreach(port, member(owner, "left_ports"))
		say("  port %s stays with the engine's forwarder: %s", text_at(port, "spec"),
		    text_at(port, "reason"));
}

static bool has_counted(struct json_object *container, const char *reason)
{
	array_foreach(row, member(container, "connections"))
		if (!strcmp(text_at(row, "reason"), reason))
			return true;
	return false;
}

static void say_addresses(struct json_object *container)
{
	bool has_left = element_at(container, "left_ports", 0);

	if (!element_at(container, "ports", 0)) {
		if (has_left)
			say("  its servers may not see their clients' real addresses");
		return;
	}
	say("  its servers see their clients' real addresses");
	if (has_left)
		say("    but perhaps not on the ports that stay with the forwarder");
	if (has_counted(container, "loopback-client"))
		say("    but not those on the host's loopback");
	if (has_counted(container, "ipv6-client"))
		say("    those of IPv6 clients only if the server listens on IPv6 too");
	/* Version 0.1 lists no members. */
	if (!member(container, "members"))
		say("    but not those of relayed clients, until its supervisor is upgraded");
}

static void say_connections(struct json_object *container, enum outcome outcome)
{
	array_foreach(row, member(container, "connections")) {
		const char *path = text_at(row, "path");

		if (advice_outcome(row) != outcome)
			continue;
		if (outcome == OUTCOME_FAST)
			say("  %-14s %10lld  at the host's speed", path,
			    json_member_number(row, "count"));
		else
			say("  %-14s %10lld  %s: %s", outcome == OUTCOME_USUAL ? "as usual" : path,
			    json_member_number(row, "count"), text_at(row, "reason"),
			    text_at(row, "description"));
		if (outcome >= OUTCOME_SLOW && advice_remedy(row))
			say("  %-25s  remedy: %s", "", advice_remedy(row));
	}
}

static const char *verdict(struct json_object *container)
{
	bool any[OUTCOMES] = { [OUTCOME_SLOW] = element_at(container, "left_ports", 0) };

	if (json_member_number(container, "opted_out"))
		return "not accelerated, as its annotation asks";
	array_foreach(row, member(container, "connections"))
		any[advice_outcome(row)] = true;
	if (!any[OUTCOME_SLOW])
		return "accelerated";
	return any[OUTCOME_FAST] || !element_at(container, "connections", 0)
		       ? "accelerated in part"
		       : "no connection has been accelerated yet";
}

static void say_container(struct json_object *container)
{
	struct json_object *other;

	say_heading(container, verdict(container));
	for (size_t i = 1; (other = element_at(container, "members", i)); i++)
		say("  shares its network with %s", title_of(other).text);
	say_addresses(container);
	say_ports(container);
	if (!element_at(container, "connections", 0))
		say("  no connections yet");
	for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
		say_connections(container, outcome);
}

static void say_supervisor(struct json_object *supervisor)
{
	const char *program = json_member_string(supervisor, "program") ?: "b4ns-supervisor";

	say("supervisor %lld: %s %s", json_member_number(supervisor, "pid"), program,
	    text_at(supervisor, "version"));
	if (json_member_number(supervisor, "replaced")) {
		say("  its program has been replaced since it started");
		say("  remedy: if it is a service, 'systemctl --user restart %s'; else stop its containers, and then it",
		    program);
	}
	if (element_at(supervisor, "ports", 0))
		say("  waiting for a container to listen:");
	say_ports(supervisor);
}

void show_as_text(struct json_object *survey)
{
	array_foreach(container, member(survey, "lost")) {
		say_heading(container, "has lost its supervisor");
		say("  its ports are closed, and its new connections fail");
		say("  remedy: restart the container");
	}
	array_foreach(container, member(survey, "not_accelerated")) {
		say_heading(container, "not accelerated");
		say("  %s", text_at(container, "reason"));
		say("  remedy: mend that, and restart the container");
	}
	array_foreach(container, member(survey, "containers"))
		say_container(container);
	if (!element_at(survey, "containers", 0) && !element_at(survey, "lost", 0) &&
	    !element_at(survey, "not_accelerated", 0))
		say("no containers%s", element_at(survey, "supervisors", 0)
					       ? ""
					       : ": no supervisor of this user is running");
	array_foreach(supervisor, member(survey, "supervisors"))
		say_supervisor(supervisor);
}
