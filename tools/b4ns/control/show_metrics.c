/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prometheus's text format: each metric's lines stand together, after its HELP and TYPE. */

#include <stdio.h>

#include "fields.h"
#include "show.h"
#include "survey.h"

static void print_label(char before, const char *name, const char *value)
{
	scoped_string text = strdup(value);

	printf("%c%s=\"", before, name);
	if (text)
		text_sanitize(text);
	for (const char *c = text ?: ""; *c; c++)
		printf(*c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
	putchar('"');
}

/* Two runtimes may each have a container by one id, and a series must not appear twice. */
static unsigned int count_namesakes_before(struct json_object *survey,
					   struct json_object *container)
{
	unsigned int count = 0;

	for (size_t i = 0; survey_lists[i]; i++) {
		array_foreach(other, member(survey, survey_lists[i])) {
			if (other == container)
				return count;
			count += !strcmp(text_at(other, "id"), text_at(container, "id"));
		}
	}
	return count;
}

static void start_line(const char *metric, struct json_object *survey,
		       struct json_object *container)
{
	unsigned int namesakes = count_namesakes_before(survey, container);

	fputs(metric, stdout);
	print_label('{', "id", text_at(container, "id"));
	print_label(',', "name", title_of(container).text);
	if (namesakes)
		printf(",namesake=\"%u\"", namesakes);
}

static const char *declare(const char *metric, const char *type, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", metric, help, metric, type);
	return metric;
}

static void print_connections(struct json_object *survey)
{
	const char *metric = declare("b4ns_connections_total", "counter",
				     "Connections, by the path that they took and why.");

	array_foreach(container, member(survey, "containers")) {
		array_foreach(row, member(container, "connections")) {
			start_line(metric, survey, container);
			print_label(',', "path", text_at(row, "path"));
			print_label(',', "reason", json_member_string(row, "reason") ?: "none");
			printf("} %lld\n", json_member_number(row, "count"));
		}
	}
}

static void print_states(const char *metric, struct json_object *survey, const char *list,
			 const char *state)
{
	array_foreach(container, member(survey, list)) {
		start_line(metric, survey, container);
		printf(",state=\"%s\"} 1\n",
		       json_member_number(container, "opted_out") ? "opted-out" : state);
	}
}

static void print_left_ports(struct json_object *survey)
{
	const char *metric = declare("b4ns_forwarder_ports", "gauge",
				     "Ports and ranges that stay with the engine's forwarder.");

	array_foreach(container, member(survey, "containers")) {
		start_line(metric, survey, container);
		printf("} %zu\n", array_length(member(container, "left_ports")));
	}
}

void show_as_metrics(struct json_object *survey)
{
	const char *metric =
		declare("b4ns_container_info", "gauge", "A running container, and how it fares.");

	print_states(metric, survey, "containers", "served");
	print_states(metric, survey, "lost", "lost");
	print_states(metric, survey, "not_accelerated", "not-accelerated");
	print_connections(survey);
	print_left_ports(survey);
	metric = declare("b4ns_supervisor_info", "gauge", "A running supervisor.");
	array_foreach(supervisor, member(survey, "supervisors")) {
		printf("%s{pid=\"%lld\"", metric, json_member_number(supervisor, "pid"));
		print_label(',', "version", text_at(supervisor, "version"));
		printf(",replaced=\"%s\"} 1\n",
		       json_member_number(supervisor, "replaced") ? "true" : "false");
	}
}
