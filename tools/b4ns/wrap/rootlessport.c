/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * The stand-in for podman's rootlessport, which serves the ports of slirp4netns and bridge networks.
 * It reads its configuration from standard input, and writes an error to standard output.
 */

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "child.h"
#include "files.h"
#include "mappings.h"
#include "stand_in.h"
#include "unixsock.h"

enum {
	EXIT_FD = 3, /* hangs up when the container's monitor ends */
	READY_FD = 4,
};

struct rootlessport {
	struct forwarder forwarder;
	const char *const *argv;
	struct json_object *config;
	char *reload_path;
	pid_t pid; /* the real one, or 0 */
	int leash; /* it ends when this is closed */
};

/*
 * After "podman network connect", podman sends the container's new address to this socket, and
 * fails unless it is told "OK".  The supervisor needs no telling.
 */
static void on_reload(struct forwarder *forwarder)
{
	struct rootlessport *self = container_of(forwarder, struct rootlessport, forwarder);
	scoped_fd sock = accept4(forwarder->other, NULL, NULL, SOCK_CLOEXEC);
	scoped_json address = NULL;
	char text[256] = "";

	if (sock < 0 || recv(sock, text, sizeof(text) - 1, 0) <= 0)
		return;
	address = json_tokener_parse(text);
	member_set_string(self->config, "ChildIP", json_text(address) ?: "");
	unix_send_fd(sock, "OK", 2, -1);
}

static void open_reload_socket(struct rootlessport *self)
{
	scoped_string path = text_printf("%s/rp", json_member_string(self->config, "TmpDir"));
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	scoped_fd folder = -1, sock = -1;

	if (!json_member_number(self->config, "RootlessCNI"))
		return;
	mkdir(path, 0700);
	unlink(self->reload_path);
	/* The whole path may be too long for a socket's address. */
	folder = open(path, O_PATH | O_CLOEXEC);
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder,
		 basename(self->reload_path));
	sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (bind(sock, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(sock, 16) == 0)
		self->forwarder.other = fd_take(&sock);
}

static void close_reload_socket(struct rootlessport *self)
{
	if (self->forwarder.other >= 0)
		unlink(self->reload_path);
	fd_drop(&self->forwarder.other);
}

static void stop(struct rootlessport *self)
{
	fd_drop(&self->leash);
	if (self->pid > 0)
		child_wait(self->pid);
	self->pid = 0;
}

static int release(struct forwarder *forwarder, struct b4ns_error *err)
{
	struct rootlessport *self = container_of(forwarder, struct rootlessport, forwarder);

	stop(self);
	open_reload_socket(self);
	return 0;
}

static int resume(struct forwarder *forwarder, struct b4ns_error *err)
{
	struct rootlessport *self = container_of(forwarder, struct rootlessport, forwarder);
	scoped_fd input = json_to_memfd(self->config);
	scoped_fd output = memfd_create("rootlessport", MFD_CLOEXEC);
	int leash[2], ready[2];
	ssize_t n;
	char byte;

	if (pipe2(leash, O_CLOEXEC) < 0 || pipe2(ready, O_CLOEXEC) < 0)
		return error_from_code(err, -errno);
	close_reload_socket(self);
	self->pid = child_spawn(self->argv,
				(int[CHILD_FDS]){ input, output, -1, leash[0], ready[1] }, true);
	self->leash = leash[1];
	close(leash[0]);
	close(ready[1]);
	n = TEMP_FAILURE_RETRY(read(ready[0], &byte, 1));
	close(ready[0]);
	if (n == 1)
		return 0;
	release(forwarder, NULL);
	return child_failure("rootlessport", output, err);
}

/* Leaves standard input as it was, for the real program to read. */
static struct json_object *peek_at_config(void)
{
	scoped_fd copy = memfd_create("config", MFD_CLOEXEC);
	struct json_object *config = NULL;
	char block[4096];

	if (copy < 0)
		return NULL;
	for (ssize_t n; (n = TEMP_FAILURE_RETRY(read(STDIN_FILENO, block, sizeof(block)))) > 0;)
		if (write(copy, block, n) != n)
			break;
	dup2(copy, STDIN_FILENO);
	lseek(copy, 0, SEEK_SET);
	json_read_fd(copy, "", &config, NULL);
	lseek(copy, 0, SEEK_SET);
	return config;
}

int wrap_rootlessport(const struct wrapped *wrapped)
{
	scoped_json config = peek_at_config();
	struct rootlessport self = {
		.forwarder = { .ports = mappings_of_rootlessport(config),
			       .release = release,
			       .resume = resume,
			       .end = EXIT_FD,
			       .other = -1,
			       .on_other = on_reload },
		.argv = (const char *const *)wrapped->argv,
		.config = config,
		.leash = -1,
	};
	struct forwarder *forwarder = &self.forwarder;
	scoped_string reload_path = NULL;
	scoped_fd netns = -1;

	if (wrapped->argc != 1 || !forwarder->ports)
		become(wrapped->argv);
	forwarder->custody = stand_in_prepare(wrapped) ? HELD_BACK : FORWARDED;
	netns = open(json_member_string(config, "NetNSPath"), O_RDONLY | O_CLOEXEC);
	if (netns < 0 || stand_in_open_for_netns(forwarder, netns) < 0)
		become(wrapped->argv);
	reload_path = text_printf("%s/rp/%s", json_member_string(config, "TmpDir"),
				  json_member_string(config, "ContainerID"));
	self.reload_path = reload_path;
	if (forwarder->custody == HELD_BACK) {
		open_reload_socket(&self);
	} else if (resume(forwarder, NULL) < 0) {
		/* It can tell podman best what is wrong. */
		close_reload_socket(&self);
		stand_in_close(forwarder);
		become(wrapped->argv);
	}
	child_detach(
		(int[]){ EXIT_FD, READY_FD, netns, forwarder->sock, forwarder->other, self.leash },
		6);
	if (write(READY_FD, "1", 1) == 1 && close(READY_FD) == 0)
		stand_in_serve(forwarder);
	close_reload_socket(&self);
	stand_in_close(forwarder);
	stop(&self);
	return EXIT_SUCCESS;
}
