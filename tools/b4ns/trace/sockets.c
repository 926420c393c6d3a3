/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sockets.h"

#include <stdio.h>
#include <string.h>

/* Past these, calls are counted but not listed. */
#define SOCKETS_MAX 200000
#define EVENTS_MAX 2000000
#define TRANSFERS_MAX 200 /* for each socket */
#define TEXT_MAX 400

void sockets_init(struct sockets *sockets)
{
	*sockets = (struct sockets){ MAP_OF(struct traced_socket, map_link, inode) };
	list_init(&sockets->list);
}

static void free_flags(struct list *flags)
{
	list_for_each(struct flag, flag, flags, link) {
		free(flag->detail);
		free(flag);
	}
}

static void free_socket(void *pointer)
{
	struct traced_socket *socket = pointer;

	list_for_each(struct event, event, &socket->events, link)
		free(event);
	free_flags(&socket->flags);
	free_flags(&socket->hazards);
	free(socket);
}

void sockets_clear(struct sockets *sockets)
{
	map_clear(&sockets->by_inode, free_socket);
}

struct traced_socket *sockets_get(struct sockets *sockets, uint64_t inode)
{
	struct traced_socket *socket = map_find(&sockets->by_inode, &inode);

	if (socket)
		return socket;
	socket = sockets->count < SOCKETS_MAX ? calloc(1, sizeof(*socket)) : NULL;
	if (socket)
		socket->inode = inode;
	if (!socket || map_add(&sockets->by_inode, socket) < 0) {
		free(socket);
		sockets->incomplete = true;
		return NULL;
	}
	socket->number = ++sockets->count;
	list_init(&socket->events);
	list_init(&socket->flags);
	list_init(&socket->hazards);
	list_append(&sockets->list, &socket->link);
	return socket;
}

/* Copies @text to *@room in printable ASCII, without annotations, and moves *@room past it. */
static const char *store_text(char **room, const char *text)
{
	char *copy = *room;

	snprintf(copy, TEXT_MAX, "%s", text);
	strip_annotations(copy);
	for (char *c = copy; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	*room += strlen(copy) + 1;
	if (strlen(text) >= TEXT_MAX)
		*room = stpcpy(*room - 1, "...") + 1;
	return copy;
}

static struct event *new_event(const struct call *call, enum call_class kind)
{
	size_t size = strnlen(call->name, TEXT_MAX) + strnlen(call->arguments, TEXT_MAX) +
		      strnlen(call->result, TEXT_MAX) + 3 * sizeof("...");
	struct event *event = malloc(sizeof(*event) + size);
	char *room;

	if (!event)
		return NULL;
	*event = (struct event){ .pid = call->pid, .kind = kind, .times = 1 };
	room = event->text;
	event->name = store_text(&room, call->name);
	event->arguments = store_text(&room, call->arguments);
	event->result = store_text(&room, call->result);
	return event;
}

static bool repeats(const struct event *a, const struct event *b)
{
	return a && a->kind == CLASS_COMMUNICATION && a->pid == b->pid &&
	       !strcmp(a->name, b->name) && !strcmp(a->arguments, b->arguments) &&
	       !strcmp(a->result, b->result);
}

void sockets_record(struct sockets *sockets, struct traced_socket *socket, const struct call *call,
		    enum call_class kind)
{
	bool transfer = kind == CLASS_COMMUNICATION;
	struct event *event = NULL;

	if (socket->last_call == sockets->n_calls)
		return;
	socket->last_call = sockets->n_calls;
	socket->counts[kind]++;
	if (sockets->n_events < EVENTS_MAX && !(transfer && socket->n_transfers == TRANSFERS_MAX))
		event = new_event(call, kind);
	if (!event) {
		socket->omitted++;
	} else if (repeats(socket->last, event)) {
		socket->last->times++;
		free(event);
	} else {
		list_append(&socket->events, &event->link);
		socket->last = event;
		socket->n_transfers += transfer;
		sockets->n_events++;
	}
}
