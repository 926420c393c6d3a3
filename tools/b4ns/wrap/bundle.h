/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What a config.json, and the files that it leads to, say about a container. */

#include "document.h"

/* Its network namespace: {"path": ...} if it joins one; NULL if it has the engine's. */
struct json_object *bundle_network(struct json_object *config);

/* Whether it does nothing but hold a pod's namespaces. */
bool bundle_is_sandbox(struct json_object *config);

/* Whether its own seccomp profile makes a listener.  A process can be under only one. */
bool bundle_has_listener(struct json_object *config);

/* The enum b4ns_filter_flag that its profile declares: B4NS_FILTER_FOREIGN unless it is ours. */
unsigned int bundle_filter(struct json_object *config);

/*
 * Adds "engine" and, where they can be found, "name" and "ports" to @record.  Returns whether the
 * container's network namespace may get ports that no stand-in knows of yet.
 */
bool bundle_identify(struct json_object *config, struct json_object *record);
