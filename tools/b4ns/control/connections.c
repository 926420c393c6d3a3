/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A supervisor keeps nothing of a connection that it has switched.  But such a connection is a
 * socket of the host's that a container's process has open, and the kernel tells of both.
 */

#include <getopt.h>
#include <stdio.h>

#include "base/proc.h"
#include "commands.h"
#include "document.h"
#include "fields.h"
#include "host_sockets.h"
#include "survey.h"

static const char help[] =
	"Usage: b4ns connections [--json] [CONTAINER]\n"
	"List the open TCP connections that bypass a container's own network, and that ss(8)\n"
	"in the container therefore misses. CONTAINER is a name, or the start of an id.\n"
	"\n"
	"      --json  print a JSON array\n"
	"\n"
	"Example:\n"
	"  b4ns connections web\n";

struct search {
	struct json_object *containers, *only, *rows;
	struct host_sockets host;
	unsigned long long socket_mount;
	ino_t host_netns;

	/* The process that is being looked at. */
	pid_t pid;
	struct json_object *container, *member;
};

static bool has_host_port(struct json_object *container, const struct endpoint *local)
{
	array_foreach(port, member(container, "ports")) {
		struct ip ip;
		struct port_row row = port_row_read(port, &ip);

		if (port_row_target(&row, "tcp", local->port) >= 0 && row.address &&
		    (ip_is_any(&ip) || ip_equal(&ip, &local->ip)))
			return true;
	}
	return false;
}

static struct json_object *add_row(struct search *search, struct json_object *owner,
				   struct host_socket *socket, const char *path)
{
	struct json_object *row = array_add(search->rows, new_object());

	socket->is_listed = true;
	member_set_string(row, "id", text_at(owner, "id"));
	member_set_string(row, "name", title_of(owner).text);
	member_set_string(row, "path", path);
	member_set_string(row, "state", socket->state);
	member_set_string(row, "local", endpoint_format(&socket->local).text);
	member_set_string(row, "peer", endpoint_format(&socket->peer).text);
	member_set_number(row, "bytes_sent", socket->bytes_sent);
	member_set_number(row, "bytes_received", socket->bytes_received);
	member_set_number(row, "rtt_us", socket->rtt_us);
	return row;
}

static int look_at_descriptor(void *userdata, int fd)
{
	struct search *search = userdata;
	unsigned long long mount, inode;
	struct host_socket *socket;
	struct json_object *row;
	char process[32];

	if (!proc_fd_identify(search->pid, fd, &mount, &inode) || mount != search->socket_mount)
		return 0;
	socket = host_sockets_find(&search->host, inode);
	if (!socket || socket->is_listed)
		return 0;
	row = add_row(search, search->member, socket,
		      has_host_port(search->container, &socket->local) ||
				      isset(search->host.listens, socket->local.port)
			      ? "in-switched"
			      : "out-switched");
	proc_read(process, sizeof(process), "%d/comm", search->pid);
	text_sanitize(text_trim(process));
	member_set_string(row, "process", text_trim(process));
	member_set_number(row, "pid", search->pid);
	member_set_number(row, "fd", fd);
	return 0;
}

/* Finds the member whose first process is @pid or, with @pid 0, is in the network namespace @netns. */
static bool find_member(struct search *search, long long pid, ino_t netns)
{
	array_foreach(container, search->containers) {
		array_foreach(candidate, member(container, "members")) {
			long long first = json_member_number(candidate, "pid");

			if (pid ? first != pid : proc_inode("%lld/ns/net", first) != netns)
				continue;
			search->container = container;
			search->member = candidate;
			return true;
		}
	}
	return false;
}

/* A nested process has another network, and an exec session other ancestors. */
static int look_at_process(void *userdata, int pid)
{
	struct search *search = userdata;
	ino_t netns = proc_inode("%d/ns/net", pid);
	unsigned long long ancestor = pid;

	if (!netns || netns == search->host_netns)
		return 0;
	while (ancestor && !find_member(search, (long long)ancestor, 0))
		if (!proc_status((pid_t)ancestor, "PPid:", 10, &ancestor))
			ancestor = 0;
	search->pid = pid;
	if ((ancestor || find_member(search, 0, netns)) &&
	    (!search->only || search->container == search->only))
		proc_for_each_fd(pid, look_at_descriptor, search);
	return 0;
}

/* What has come to a container's port, and is not in its hands, is in the supervisor's. */
static void add_relayed(struct search *search, struct json_object *container)
{
	for (size_t i = 0; i < search->host.count; i++) {
		struct host_socket *socket = &search->host.sockets[i];

		if (!socket->is_listed && has_host_port(container, &socket->local))
			add_row(search, container, socket, "in-relayed");
	}
}

static int collect(struct search *search, struct b4ns_error *err)
{
	int r = host_sockets_load(&search->host, err);

	if (r == 0 && !(search->socket_mount = proc_socket_mount()))
		r = fail(err, -EIO, "cannot read /proc/self/fdinfo");
	if (r == 0) {
		search->host_netns = proc_inode("self/ns/net");
		proc_for_each_process(look_at_process, search);
		array_foreach(container, search->containers)
			if (!search->only || container == search->only)
				add_relayed(search, container);
	}
	free(search->host.sockets);
	return r;
}

static void print_table(struct json_object *rows)
{
	printf("%-12s %-20s %-12s %-11s %-21s %-21s %10s %10s %9s\n", "CONTAINER", "PROCESS",
	       "PATH", "STATE", "LOCAL", "PEER", "SENT", "RECEIVED", "RTT(ms)");
	array_foreach(row, rows) {
		char process[64] = "-";

		if (member(row, "pid"))
			snprintf(process, sizeof(process), "%s/%lld", text_at(row, "process"),
				 json_member_number(row, "pid"));
		printf("%-12s %-20s %-12s %-11s %-21s %-21s %10lld %10lld %9.3f\n",
		       text_at(row, "name"), process, text_at(row, "path"), text_at(row, "state"),
		       text_at(row, "local"), text_at(row, "peer"),
		       json_member_number(row, "bytes_sent"),
		       json_member_number(row, "bytes_received"),
		       (double)json_member_number(row, "rtt_us") / 1000);
	}
}

int command_connections(int argc, char **argv)
{
	static const struct option table[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	scoped_json rows = new_array();
	scoped_json survey = NULL;
	struct search search = { .rows = rows };
	struct b4ns_error err;
	bool json = false;
	int option, silent;

	while ((option = getopt_long(argc, argv, "h", table, NULL)) == 'j')
		json = true;
	if (option == 'h')
		fputs(help, stdout);
	if (option != -1)
		return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
	if (argc - optind > 1)
		return usage_error("unexpected argument '%s'", argv[optind + 1]);
	silent = control_survey(&survey, &err);
	search.containers = member(survey, "containers");
	if (silent < 0 ||
	    (argv[optind] &&
	     !(search.only = survey_find(survey, "containers", argv[optind], &err))) ||
	    collect(&search, &err) < 0)
		return report_failure(&err);
	if (json)
		puts(document_format(rows));
	else
		print_table(rows);
	return silent ? EXIT_FAILURE : EXIT_SUCCESS;
}
