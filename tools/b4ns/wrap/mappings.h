/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Each forwarder's way to name ports, put into the syntax of -p.  All refuse what they do not know. */

#include "base/address.h"
#include "document.h"

/*
 * For a pasta command line, returns the ports as a new string, and in *@netns the namespace's path.
 * @without, which has room for @argc + 5 words, becomes the same command with no ports.
 */
char *mappings_of_pasta(int argc, char **argv, const char **without, const char **netns);

/* For the configuration that rootlessport reads. */
char *mappings_of_rootlessport(struct json_object *config);

/* The body of a reply of RootlessKit's, which the caller owns; NULL for a refusal. */
struct json_object *rootlesskit_reply(const char *text);

/* For the "spec" of one of RootlessKit's ports, which in the end leads to @container_port. */
char *mappings_of_rootlesskit(struct json_object *spec, unsigned int container_port);

/* The arguments of docker-proxy. */
struct proxy_arguments {
	const char *protocol;
	struct endpoint host, container;
	bool has_socket; /* Docker 28 and later: descriptor 4, and @host is inside RootlessKit */
};

bool mappings_of_docker_proxy(int argc, char **argv, struct proxy_arguments *ret);

/* One of nerdctl's port mappings, as if a proxy served it.  *@ret borrows from it. */
bool mappings_of_nerdctl(struct json_object *mapping, struct proxy_arguments *ret);

/* Whether RootlessKit's @spec is the host's end of that proxy. */
bool proxy_is_behind(const struct proxy_arguments *proxy, struct json_object *spec);
