/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The socket on which a stand-in hears from the wrapper. */

#include "stand_in.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>

#include "files.h"
#include "netns.h"
#include "unixsock.h"

/* How long ports are held back for a wrapper that does not come after all. */
#define HOLD_BACK_MS 3000

/* A socket is called KEY@PID, and the key is the namespace's inode number or an address in it. */
static int open_socket(struct forwarder *forwarder, const char *key)
{
	scoped_string folder = record_folder();

	if (!folder)
		return -ENOENT;
	forwarder->sock_path = text_printf("%s/%s@%d", folder, key, getpid());
	forwarder->sock = unix_listen(forwarder->sock_path, NULL);
	return MIN(forwarder->sock, 0);
}

static char *netns_key(int netns)
{
	struct stat status = { 0 };

	fstat(netns, &status);
	return text_printf("%ju", (uintmax_t)status.st_ino);
}

int stand_in_open_for_netns(struct forwarder *forwarder, int netns)
{
	scoped_string key = netns_key(netns);

	return open_socket(forwarder, key);
}

int stand_in_open_for_address(struct forwarder *forwarder, const struct ip *address)
{
	return open_socket(forwarder, ip_format(address).text);
}

void stand_in_close(struct forwarder *forwarder)
{
	if (forwarder->sock_path)
		unlink(forwarder->sock_path);
	free(forwarder->sock_path);
	free(forwarder->ports);
	free(forwarder->id);
}

/* The request is a container's id.  The reply is "+", or "-" and the reason. */
static void answer(struct forwarder *forwarder)
{
	scoped_fd sock = accept4(forwarder->sock, NULL, NULL, SOCK_CLOEXEC);
	char id[PORTS_ID_MAX + 1] = "";
	scoped_string reply = NULL;
	scoped_json record = NULL;
	scoped_fd netns = -1;
	struct b4ns_error err;

	if (sock < 0 || recv(sock, id, sizeof(id) - 1, MSG_WAITALL) <= 0)
		return;
	record = record_load(id);
	netns = record_open_netns(record);
	reply = stand_in_settle(forwarder, record, netns, &err) < 0
			? text_printf("-%s", err.message)
			: text_printf("+");
	unix_send_fd(sock, reply, strlen(reply), -1);
}

void stand_in_serve(struct forwarder *forwarder)
{
	int patience = HOLD_BACK_MS;

	for (;;) {
		struct pollfd fds[] = { { forwarder->end, POLLIN },
					{ forwarder->sock, POLLIN },
					{ forwarder->other, POLLIN } };
		int n = TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds),
						forwarder->custody == HELD_BACK ? patience : -1));
		struct b4ns_error err;

		if (n < 0 || fds[0].revents)
			return;
		if (n == 0 && stand_in_forward(forwarder, FORWARDED, &err) < 0) {
			syslog(LOG_ERR, "%s", err.message);
			patience = -1;
		}
		if (fds[1].revents)
			answer(forwarder);
		if (fds[2].revents)
			forwarder->on_other(forwarder);
	}
}

/* Returns 1 if a stand-in is there and, given an @id, has settled; 0 if it has gone. */
static int tell(const char *path, const char *id, struct b4ns_error *err)
{
	scoped_fd sock = unix_connect(path, NULL);
	char reply[sizeof(err->message) + 1] = "";

	if (sock == -ECONNREFUSED)
		unlink(path);
	if (sock < 0 || !id)
		return sock >= 0;
	if (unix_send_fd(sock, id, strlen(id), -1) < 0 || shutdown(sock, SHUT_WR) < 0 ||
	    TEMP_FAILURE_RETRY(recv(sock, reply, sizeof(reply) - 1, MSG_WAITALL)) <= 0)
		return 0;
	return reply[0] == '+' ? 1 : fail(err, -EADDRINUSE, "%s", reply + 1);
}

int stand_ins_tell(int netns, const char *id, struct b4ns_error *err)
{
	scoped_string folder = record_folder();
	scoped_string inode = netns_key(netns);
	DIR *listing = folder && netns >= 0 ? opendir(folder) : NULL;
	struct addresses addresses;
	int count = 0;

	if (!listing)
		return 0;
	netns_addresses(netns, &addresses);
	for (struct dirent *entry; count >= 0 && (entry = readdir(listing));) {
		const char *name = entry->d_name, *at = strchr(name, '@');
		scoped_string key = at ? text_printf("%.*s", (int)(at - name), name) : NULL;
		scoped_string path = NULL;
		struct ip ip;
		int r;

		if (!key || !(ip_parse(key, &ip) ? addresses_include(&addresses, &ip)
						 : !strcmp(key, inode)))
			continue;
		path = text_printf("%s/%s", folder, name);
		r = tell(path, id, err);
		count = r < 0 ? r : count + r;
	}
	closedir(listing);
	return count;
}

bool stand_ins_exist(int netns)
{
	return stand_ins_tell(netns, NULL, NULL) > 0;
}
