/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "child.h"
#include "log.h"
#include "run.h"
#include "startup.h"
#include "unixsock.h"

/* How long the server of a command that has just ended may take to let go of its ports. */
#define PORT_PATIENCE_MS 500

struct server {
	struct b4ns_ctx *ctx;
	struct b4ns_container *container;
	pid_t stack;
};

/*
 * Lets go of the command's descriptors, or a reader of its pipes would wait for us too.  A signal
 * to a whole service must leave the command its network for as long as it takes to stop.
 */
static int detach(const struct run *run, int sock)
{
	int first_free = 3 + (int)run->n_activated;

	if (sock != first_free) {
		dup3(sock, first_free, O_CLOEXEC);
		close(sock);
	}
	close_range(first_free + 1, ~0U, 0);
	point_to_null(STDIN_FILENO);
	point_to_null(STDOUT_FILENO);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	return first_free;
}

static void leave_stderr_pipe(void)
{
	struct stat status;

	if (fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode))
		point_to_null(STDERR_FILENO);
}

static int make_container(const struct run *run, struct server *server, struct b4ns_error *err)
{
	int64_t deadline = now_ms() + PORT_PATIENCE_MS;
	int r = b4ns_ctx_new(&server->ctx, err);

	if (r < 0)
		return r;
	b4ns_ctx_reserve_descriptors(server->ctx);
	log_attach(server->ctx);
	r = offer_activated_sockets(server->ctx, run->n_activated, err);
	for (size_t i = 0; r == 0 && i < run->n_redirects; i++)
		r = apply_redirect(server->ctx, run->redirects[i], err);
	if (r < 0)
		return r;
	while ((r = settings_new_container(&run->settings, server->ctx, basename(run->command[0]),
					   &server->container, err)) == -EADDRINUSE &&
	       now_ms() < deadline)
		usleep(10000);
	if (r < 0)
		return r;
	report_picked_ports(server->ctx);
	r = b4ns_container_set_uplink(server->container, UPLINK);
	return r < 0 ? fail(err, r, "cannot set the uplink: %s", strerror(-r)) : 0;
}

/* Returns 0 if the command has given up, and has said why itself. */
static int start(const struct run *run, struct server *server, int sock, struct b4ns_error *err)
{
	scoped_fd listener = -1;
	char turn;
	int r = make_container(run, server, err);

	if (r < 0 || unix_receive_fd(sock, &turn, 1, &listener) <= 0)
		return r;
	server->stack = stack_start(run, err);
	if (server->stack < 0)
		return server->stack;
	if (unix_send_fd(sock, &turn, 1, -1) < 0 || unix_receive_fd(sock, &turn, 1, &listener) <= 0)
		return 0;
	r = b4ns_container_add_listener(server->container, listener, run->pid,
					run_filter_flags(run));
	if (r < 0)
		return fail(err, r, "cannot serve the command: %s", strerror(-r));
	unix_send_fd(sock, &turn, 1, -1);
	return 1;
}

int run_serve(const struct run *run, int sock)
{
	struct server server = { 0 };
	struct b4ns_error err;
	int r;

	sock = detach(run, sock);
	raise_descriptor_limit();
	r = start(run, &server, sock, &err);
	if (r < 0)
		log_error("%s", err.message);
	if (r > 0) {
		close(sock);
		if (!run->verbose)
			leave_stderr_pipe();
		r = b4ns_container_run(server.container);
		if (r < 0)
			log_error("cannot serve the command any longer: %s", strerror(-r));
	}
	b4ns_container_free(server.container);
	b4ns_ctx_free(server.ctx);
	if (server.stack > 0)
		child_stop(server.stack);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
