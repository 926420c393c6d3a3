/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * The stand-in for pasta.  pasta is the container's whole network, and cannot be told to drop a
 * port, so it is started anew with or without them.
 */

#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/kernel.h"
#include "child.h"
#include "files.h"
#include "mappings.h"
#include "stand_in.h"

struct pasta {
	struct forwarder forwarder;
	const char *const *with_ports;
	const char *const *without_ports;
	pid_t daemon;
};

static int note_daemon(void *userdata, int pid)
{
	struct pasta *pasta = userdata;

	pasta->daemon = pid;
	return 1;
}

/* pasta forks once it is ready, and the daemon falls to us.  Returns its first exit status. */
static int start(struct pasta *pasta, const char *const *argv, int output)
{
	int status =
		child_wait(child_spawn(argv, (int[CHILD_FDS]){ -1, output, output, -1, -1 }, true));

	if (status == EXIT_SUCCESS && child_for_each(getpid(), note_daemon, pasta) > 0)
		pasta->forwarder.end = sys_pidfd_open(pasta->daemon, 0);
	return status;
}

static int restart(struct pasta *pasta, const char *const *argv, struct b4ns_error *err)
{
	scoped_fd output = memfd_create("pasta", MFD_CLOEXEC);

	if (pasta->forwarder.end >= 0) {
		if (kill(pasta->daemon, SIGKILL) < 0)
			return fail(err, -errno, "cannot stop pasta: %s", strerror(errno));
		child_wait(pasta->daemon);
		fd_drop(&pasta->forwarder.end);
	}
	if (start(pasta, argv, output) == EXIT_SUCCESS)
		return 0;
	return child_failure("pasta", output, err);
}

/* Whichever fails, the container must not be left without a network. */
static int change(struct pasta *pasta, const char *const *to, const char *const *from,
		  struct b4ns_error *err)
{
	int r = restart(pasta, to, err);

	if (r < 0 && pasta->forwarder.end < 0 && restart(pasta, from, NULL) < 0)
		pasta->forwarder.end = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return r;
}

static int release(struct forwarder *forwarder, struct b4ns_error *err)
{
	struct pasta *pasta = container_of(forwarder, struct pasta, forwarder);

	return change(pasta, pasta->without_ports, pasta->with_ports, err);
}

static int resume(struct forwarder *forwarder, struct b4ns_error *err)
{
	struct pasta *pasta = container_of(forwarder, struct pasta, forwarder);

	return change(pasta, pasta->with_ports, pasta->without_ports, err);
}

/* Writes pasta's exit status to @report, or nothing if pasta was not tried. */
static void stay(struct pasta *pasta, int netns, int report)
{
	struct forwarder *forwarder = &pasta->forwarder;
	unsigned char status;

	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || child_for_each(getpid(), note_daemon, pasta) ||
	    stand_in_open_for_netns(forwarder, netns) < 0)
		return;
	status = (unsigned char)start(
		pasta, forwarder->custody == HELD_BACK ? pasta->without_ports : pasta->with_ports,
		STDERR_FILENO);
	/* While we hold the namespace, no other can get its inode number. */
	child_detach((int[]){ netns, report, forwarder->sock, forwarder->end }, 4);
	if (write(report, &status, 1) == 1 && forwarder->end >= 0)
		stand_in_serve(forwarder);
}

int wrap_pasta(const struct wrapped *wrapped)
{
	scoped_free const char **without = calloc(wrapped->argc + 5, sizeof(*without));
	struct pasta pasta = {
		.forwarder = { .release = release, .resume = resume, .end = -1, .other = -1 },
		.with_ports = (const char *const *)wrapped->argv,
		.without_ports = without,
	};
	scoped_fd netns = -1;
	unsigned char status;
	const char *path;
	int report[2];

	if (without)
		pasta.forwarder.ports =
			mappings_of_pasta(wrapped->argc, wrapped->argv, without, &path);
	if (!pasta.forwarder.ports)
		become(wrapped->argv);
	pasta.forwarder.custody = stand_in_prepare(wrapped) ? HELD_BACK : FORWARDED;
	netns = open(path, O_RDONLY | O_CLOEXEC);
	if (netns < 0 || pipe2(report, O_CLOEXEC) < 0)
		become(wrapped->argv);
	if (fork() == 0) {
		stay(&pasta, netns, report[1]);
		stand_in_close(&pasta.forwarder);
		_exit(EXIT_SUCCESS);
	}
	close(report[1]);
	if (TEMP_FAILURE_RETRY(read(report[0], &status, 1)) != 1)
		become(wrapped->argv);
	stand_in_close(&pasta.forwarder);
	return status;
}
