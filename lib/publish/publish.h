/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Changing and listing the publish map, as the b4ns_publish_*() calls describe. Any thread. */

#include "publish/ports.h"
#include "publish/spec.h"

int publish_add(struct port_table *table, struct port_owner *owner, const char *spec,
		struct b4ns_error *err);
int publish_ensure(struct port_table *table, struct port_owner *owner, const char *spec,
		   struct b4ns_error *err);
int publish_add_port(struct port_table *table, struct port_owner *owner, struct port_range *range,
		     struct b4ns_error *err);
int publish_restore(struct port_table *table, struct port_owner *owner,
		    const struct b4ns_port *saved, struct b4ns_error *err);
int publish_remove(struct port_table *table, struct port_owner *owner, const char *spec,
		   struct b4ns_error *err);
void publish_clear(struct port_table *table, struct port_owner *owner);
int publish_assign(struct port_table *table, struct port_owner *owner, const char *spec,
		   struct b4ns_error *err);
int publish_foreach(struct port_table *table, struct port_owner *owner, b4ns_port_fn fn,
		    void *userdata);
int publish_take_changes(struct port_table *table, b4ns_port_fn fn, void *userdata);
int publish_offer_socket(struct port_table *table, int fd, unsigned int flags);
int publish_set_peers(struct port_table *table, const char *cidrs, struct b4ns_error *err);

/* Publishes a TCP port at a free host port, for the peers alone. */
int publish_export(struct port_owner *owner, uint16_t container_port, struct b4ns_error *err);
