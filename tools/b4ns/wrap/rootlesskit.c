/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rootlesskit.h"

#include <inttypes.h>

#include "files.h"
#include "unixsock.h"

#define PATIENCE_S 10

/* Under HTTP/1.0 a reply is all that comes before the end of the connection. */
static struct json_object *call(const char *method, const char *path, struct json_object *body)
{
	scoped_string address = text_printf("%s/api.sock", getenv("ROOTLESSKIT_STATE_DIR") ?: "");
	const char *content = body ? document_format(body) : "";
	scoped_string request = text_printf("%s /v1/%s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
					    method, path, strlen(content), content);
	scoped_string reply = calloc(1, JSON_SIZE_MAX + 1);
	scoped_fd sock = unix_connect(address, NULL);
	struct timeval patience = { PATIENCE_S };

	if (sock < 0 || !reply ||
	    setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    unix_send_fd(sock, request, strlen(request), -1) < 0 ||
	    recv(sock, reply, JSON_SIZE_MAX, MSG_WAITALL) < 0)
		return NULL;
	return rootlesskit_reply(reply);
}

static bool remove_entry(int64_t id)
{
	scoped_string path = text_printf("ports/%" PRId64, id);
	scoped_json reply = call("DELETE", path, NULL);

	return reply;
}

static int release(struct forwarder *forwarder, struct b4ns_error *err)
{
	struct rootlesskit_port *port = container_of(forwarder, struct rootlesskit_port, forwarder);
	scoped_json entries = call("GET", "ports", NULL);

	array_foreach(entry, entries) {
		struct json_object *spec = member(entry, "spec");

		if (!proxy_is_behind(&port->proxy, spec))
			continue;
		forwarder->ports = mappings_of_rootlesskit(spec, port->proxy.container.port);
		if (!forwarder->ports || !remove_entry(json_member_number(entry, "id")))
			break;
		port->spec = json_object_get(spec);
		return 0;
	}
	return fail(err, -ENOENT, "RootlessKit does not give up port %u", port->proxy.host.port);
}

static int resume(struct forwarder *forwarder, struct b4ns_error *err)
{
	struct rootlesskit_port *port = container_of(forwarder, struct rootlesskit_port, forwarder);
	scoped_json entry = call("POST", "ports", port->spec);

	port->added = json_member_number(entry, "id");
	if (!entry)
		return fail(err, -EADDRINUSE, "RootlessKit cannot listen on %s", forwarder->ports);
	return 0;
}

void rootlesskit_port_init(struct rootlesskit_port *port)
{
	port->forwarder = (struct forwarder){
		.custody = FORWARDED,
		.release = release,
		.resume = resume,
		.end = -1,
		.other = -1,
	};
}

void rootlesskit_port_remove(struct rootlesskit_port *port)
{
	if (port->added)
		remove_entry(port->added);
}
