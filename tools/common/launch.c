/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "launch.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "paths.h"
#include "process.h"

#define PATIENCE_MS 20000
#define LOG_SIZE_MAX (1 << 20)
#define IDLE_EXIT "--idle-exit=60"

/* Engines give their helpers little of an environment, or one that is meant for the container. */
static _Noreturn void execute(const char *const *argv, const char *runtime_dir, int ready)
{
	char variable[PATH_MAX + sizeof("XDG_RUNTIME_DIR=")];
	sigset_t none;

	snprintf(variable, sizeof(variable), "XDG_RUNTIME_DIR=%s", runtime_dir);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (arrange_descriptors((int[]){ -1, -1, -1, ready }, 4) && chdir("/") == 0)
		execvpe(argv[0], (char **)argv, (char *[]){ variable, NULL });
	_exit(127);
}

static bool succeeds(const char *const *argv, const char *runtime_dir)
{
	pid_t pid = fork();

	if (pid == 0) {
		alarm(PATIENCE_MS / 1000);
		execute(argv, runtime_dir, -1);
	}
	return child_wait(pid) == EXIT_SUCCESS;
}

/* systemd looks for units in few prefixes, so there may be none.  The properties are the unit's. */
static bool start_service(const char *usual, const char *private, const char *runtime_dir)
{
	const char *const installed[] = { "systemctl", "--user", "start", "b4ns-supervisor.socket",
					  NULL };
	const char *const transient[] = {
		"systemd-run",
		"--user",
		"--collect",
		usual ? "--unit=b4ns-supervisor-transient" : "--description=b4ns-supervisor",
		"--property=Type=notify",
		"--property=Restart=on-failure",
		"--property=RestartSec=500ms",
		"--property=StartLimitIntervalSec=0",
		"--property=KillMode=mixed",
		"--property=FileDescriptorStoreMax=4096",
		"--property=LimitNOFILE=infinity",
		SUPERVISOR_PATH,
		"--listener-socket",
		usual ?: private,
		usual ? NULL : IDLE_EXIT,
		NULL,
	};

	if (!has_user_manager())
		return false;
	return (usual && succeeds(installed, runtime_dir) && access(usual, F_OK) == 0) ||
	       succeeds(transient, runtime_dir);
}

static bool is_in_engines_userns(void)
{
	char map[256];

	return geteuid() == 0 && proc_read(map, sizeof(map), "self/uid_map") > 0 &&
	       !strstr(map, "4294967295");
}

/* The kernel shows a namespace's owner only if that is our user namespace, or one within it. */
static bool owns_its_network(void)
{
	scoped_fd netns = proc_open("self/ns/net");
	scoped_fd owner = ioctl(netns, NS_GET_USERNS);

	return owner >= 0;
}

static int start_daemon(const char *path, bool is_private, const char *runtime_dir,
			struct b4ns_error *err)
{
	char log[PATH_MAX];
	const char *const argv[] = {
		SUPERVISOR_PATH,
		"--ready-fd=3",
		"--listener-socket",
		path,
		"--log-file",
		log,
		is_private ? IDLE_EXIT : NULL,
		NULL,
	};
	struct pollfd ready = { .events = POLLIN };
	struct stat status;
	int ends[2], r = path_in_state_dir("supervisor.log", log, err);
	pid_t pid;

	if (r < 0)
		return r;
	/* The log lives in memory. */
	if (stat(log, &status) == 0 && status.st_size > LOG_SIZE_MAX)
		unlink(log);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, -errno, "cannot start a supervisor: %s", strerror(errno));
	pid = fork();
	if (pid == 0 && (setsid() < 0 || fork() != 0))
		_exit(EXIT_SUCCESS);
	if (pid == 0)
		execute(argv, runtime_dir, ends[1]);
	close(ends[1]);
	child_wait(pid);
	ready.fd = ends[0];
	TEMP_FAILURE_RETRY(poll(&ready, 1, PATIENCE_MS));
	close(ends[0]);
	return ready.revents & POLLIN
		       ? 0
		       : fail(err, -ECHILD, SUPERVISOR_PATH " did not start; see %s", log);
}

int launch_supervisor(const char *usual, const char *private, struct b4ns_error *err)
{
	char runtime_dir[PATH_MAX];
	int r = path_runtime_dir(runtime_dir, err);

	if (r < 0 || start_service(usual, private, runtime_dir))
		return r;
	if (is_in_engines_userns()) {
		if (owns_its_network())
			return fail(
				err, -ENOENT,
				"no supervisor is running, and none can be started from the engine's "
				"network namespace: start b4ns-supervisor");
		usual = NULL;
	}
	return start_daemon(usual ?: private, !usual, runtime_dir, err);
}
