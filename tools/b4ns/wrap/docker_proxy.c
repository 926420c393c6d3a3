/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * The stand-in for Docker's proxy, of which the daemon runs one for each port and family.  The real
 * one goes on, since it serves clients inside RootlessKit, such as the daemon itself.  Only the
 * host's end of the port, which RootlessKit holds, is taken over.
 */

#include <fcntl.h>
#include <syslog.h>

#include "base/kernel.h"
#include "child.h"
#include "netns.h"
#include "rootlesskit.h"

enum {
	STATUS_FD = 3, /* gets "0\n", or "1\n" and an error */
	SOCKET_FD = 4,
};

/* "docker network connect" and "disconnect" map the ports of a running container anew. */
static void settle_if_running(struct rootlesskit_port *port)
{
	scoped_json records = records_load(false);

	array_foreach(record, records) {
		scoped_fd netns = member(record, "settled") ? record_open_netns(record) : -1;
		struct addresses addresses;
		struct b4ns_error err;

		netns_addresses(record_is_accelerated(record) ? netns : -1, &addresses);
		if (addresses_include(&addresses, &port->proxy.container.ip) &&
		    stand_in_settle(&port->forwarder, record, netns, &err) < 0)
			syslog(LOG_ERR, "%s has lost a port: %s", record_title(record),
			       err.message);
	}
}

/* The daemon waits for our end, and may then give the port to another container. */
static void give_back(struct rootlesskit_port *port)
{
	struct forwarder *forwarder = &port->forwarder;
	struct supervisor supervisor;

	if (forwarder->custody == SUPERVISED && supervisor_find(&supervisor, false, NULL) == 0)
		supervisor_take_ports(&supervisor, forwarder->id, forwarder->ports, NULL);
	rootlesskit_port_remove(port);
}

static void on_signal(struct forwarder *forwarder)
{
	fd_drop(&forwarder->end);
	forwarder->end = fd_take(&forwarder->other);
}

int wrap_docker_proxy(const struct wrapped *wrapped)
{
	struct rootlesskit_port port = { 0 };
	struct forwarder *forwarder = &port.forwarder;
	char status[1024];
	int report[2];
	ssize_t length;
	pid_t pid;

	rootlesskit_port_init(&port);
	if (!mappings_of_docker_proxy(wrapped->argc, wrapped->argv, &port.proxy) ||
	    pipe2(report, O_CLOEXEC) < 0 ||
	    stand_in_open_for_address(forwarder, &port.proxy.container.ip) < 0)
		become(wrapped->argv);
	pid = child_spawn((const char *const *)wrapped->argv,
			  (int[CHILD_FDS]){ -1, STDOUT_FILENO, STDERR_FILENO, report[1],
					    port.proxy.has_socket ? SOCKET_FD : -1 },
			  false);
	close(report[1]);
	if (port.proxy.has_socket)
		close(SOCKET_FD);
	forwarder->end = sys_pidfd_open(pid, 0);
	forwarder->other = watch_signals((int[]){ SIGINT, SIGTERM, 0 }, NULL);
	forwarder->on_other = on_signal;

	length = TEMP_FAILURE_RETRY(read(report[0], status, sizeof(status)));
	if (length > 0 && status[0] == '0')
		settle_if_running(&port);
	if (length > 0 && write(STATUS_FD, status, length) == length && close(STATUS_FD) == 0)
		stand_in_serve(forwarder);

	give_back(&port);
	stand_in_close(forwarder);
	json_object_put(port.spec);
	if (pid > 0)
		kill(pid, SIGINT);
	return child_wait(pid);
}
