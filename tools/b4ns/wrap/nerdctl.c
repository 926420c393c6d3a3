/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "nerdctl.h"

#include "rootlesskit.h"

/* When the container ends, nerdctl removes whichever entry matches a port, or else nothing. */
int nerdctl_take_ports(struct json_object *record, struct b4ns_error *err)
{
	scoped_fd netns = record_open_netns(record);
	int r = 0;

	array_foreach(mapping, member(record, "ports")) {
		struct rootlesskit_port port = { 0 };
		struct b4ns_error why;

		rootlesskit_port_init(&port);
		if (netns >= 0 && mappings_of_nerdctl(mapping, &port.proxy) &&
		    stand_in_settle(&port.forwarder, record, netns, &why) < 0)
			r = fail(err, -EADDRINUSE, "%s", why.message);
		stand_in_close(&port.forwarder);
		json_object_put(port.spec);
	}
	return r;
}
