/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "report.h"

#include <string.h>

#include "jsonio.h"
#include "judge.h"

static void print_heading(FILE *out, const struct traced_socket *socket)
{
	fprintf(out, "socket %u: ", socket->number);
	if (*socket->domain)
		fprintf(out, "%s %s, ", socket->domain, socket->type);
	fputs(judge_role(socket), out);
	if (socket->listener)
		fprintf(out, " from socket %u", socket->listener->number);
	if (socket->local.family)
		fprintf(out, ", local %s", socket->local.text);
	if (socket->peer.family)
		fprintf(out, ", peer %s", socket->peer.text);
	fputc('\n', out);
}

static void print_socket(FILE *out, const struct traced_socket *socket)
{
	print_heading(out, socket);
	list_for_each(struct event, event, &socket->events, link) {
		fprintf(out, "  %-13s [%d] %s(%s) = %s", class_name(event->kind), event->pid,
			event->name, event->arguments, event->result);
		if (event->times > 1)
			fprintf(out, " (%u times)", event->times);
		fputc('\n', out);
	}
	if (socket->omitted)
		fprintf(out, "  (%lu more calls are not listed)\n", socket->omitted);
	list_for_each(struct flag, flag, &socket->flags, link)
		fprintf(out, "  => slow path (%s): %s\n", flag->reason, flag->detail);
	if (!strcmp(judge_path(socket), "fast"))
		fputs("  => fast: its calls let it be switched\n", out);
	fputc('\n', out);
}

void report_text(FILE *out, const struct sockets *sockets)
{
	unsigned int fast = 0, slow = 0;

	list_for_each(struct traced_socket, socket, &sockets->list, link) {
		print_socket(out, socket);
		fast += !strcmp(judge_path(socket), "fast");
		slow += !strcmp(judge_path(socket), "slow");
	}
	fprintf(out, "%u socket%s: %u fast, %u slow, %u other\n", sockets->count,
		sockets->count == 1 ? "" : "s", fast, slow, sockets->count - fast - slow);
}

/* An empty text is left out. */
static bool set_text(struct json_object *object, const char *key, const char *text)
{
	return !*text || json_set_string(object, key, text);
}

static struct json_object *calls_json(const struct traced_socket *socket)
{
	scoped_json calls = json_object_new_array();

	list_for_each(struct event, event, &socket->events, link) {
		struct json_object *call = json_object_new_object();

		if (!json_push(calls, call) || !set_text(call, "class", class_name(event->kind)) ||
		    !set_text(call, "syscall", event->name) ||
		    !json_set_number(call, "pid", event->pid) ||
		    !json_set_string(call, "arguments", event->arguments) ||
		    !set_text(call, "result", event->result) ||
		    !json_set_number(call, "times", event->times))
			return NULL;
	}
	return json_object_get(calls);
}

static struct json_object *flags_json(const struct traced_socket *socket)
{
	scoped_json flags = json_object_new_array();

	list_for_each(struct flag, flag, &socket->flags, link) {
		struct json_object *object = json_object_new_object();

		if (!json_push(flags, object) || !set_text(object, "reason", flag->reason) ||
		    !set_text(object, "detail", flag->detail))
			return NULL;
	}
	return json_object_get(flags);
}

static struct json_object *counts_json(const struct traced_socket *socket)
{
	scoped_json counts = json_object_new_object();

	for (enum call_class kind = 0; kind < CLASS_COUNT; kind++)
		if (!json_set_number(counts, class_name(kind), socket->counts[kind]))
			return NULL;
	return json_object_get(counts);
}

static struct json_object *socket_json(const struct traced_socket *socket)
{
	scoped_json object = json_object_new_object();
	bool built = json_set_number(object, "id", socket->number) &&
		     set_text(object, "domain", socket->domain) &&
		     set_text(object, "type", socket->type) &&
		     set_text(object, "protocol", socket->protocol) &&
		     set_text(object, "role", judge_role(socket)) &&
		     (!socket->listener ||
		      json_set_number(object, "listener", socket->listener->number)) &&
		     set_text(object, "local", socket->local.text) &&
		     set_text(object, "peer", socket->peer.text) &&
		     set_text(object, "path", judge_path(socket)) &&
		     json_set(object, "slow", flags_json(socket)) &&
		     json_set(object, "calls", calls_json(socket)) &&
		     json_set(object, "counts", counts_json(socket)) &&
		     json_set_number(object, "omitted", socket->omitted);

	return built ? json_object_get(object) : NULL;
}

/* One socket at a time, as the whole report would take ten times its own size as objects. */
bool report_json(FILE *out, const struct sockets *sockets, int exit_status)
{
	fprintf(out, "{\"exit_status\":%d,\"sockets\":[", exit_status);
	list_for_each(struct traced_socket, socket, &sockets->list, link) {
		scoped_json object = socket_json(socket);
		const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN);

		if (!object || !text)
			return false;
		fprintf(out, "%s\n%s", socket->number > 1 ? "," : "", text);
	}
	fputs("\n]}\n", out);
	return true;
}
