/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "process.h"
#include "run.h"
#include "startup.h"
#include "unixsock.h"
#include "userns.h"

/* As in env(1); every other status is the command's own. */
enum {
	EXIT_NOT_STARTED = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127
};

static const char help[] =
	"Usage: b4ns run [OPTION]... -- COMMAND [ARG]...\n"
	"Run COMMAND in new user and network namespaces, with TCP at the host's speed.\n"
	"\n"
	"  -p, --publish SPEC       publish [[IP:][HOST[-HOST]]:]PORT[-PORT][/tcp|/udp]\n"
	"  --ignore CIDR,...        leave these subnets on the slow path\n"
	"  --direct                 faster ports, but a racing COMMAND can reach the host's loopback\n"
	"  --nested                 also accelerate network namespaces that COMMAND makes\n"
	"  --redirect ADDR:PORT=TARGET[,TARGET]...\n"
	"                           lead connections to ADDR:PORT or unix:PATH targets of the host\n"
	"  --outbound-address IP    the host address that connections come from\n"
	"  --network NAME           the slow path: slirp4netns or pasta (default: the first on PATH)\n"
	"  --keep-id                keep your user and group ids, rather than be root inside\n"
	"  -v, --verbose            log the path that each connection takes\n"
	"\n"
	"The exit status is COMMAND's, or 125, 126 or 127 as with env(1).\n"
	"\n"
	"Examples:\n"
	"  b4ns run -- curl https://example.org/\n"
	"  b4ns run -p 8080:80 -- busybox httpd -f\n"
	"  b4ns run --redirect 10.96.0.1:5432=127.0.0.1:5432 -- psql -h 10.96.0.1\n";

static const struct option options[] = {
	{ "publish", required_argument, NULL, 'p' },
	{ "ignore", required_argument, NULL, 'i' },
	{ "direct", no_argument, NULL, 'd' },
	{ "nested", no_argument, NULL, 'n' },
	{ "redirect", required_argument, NULL, 'r' },
	{ "outbound-address", required_argument, NULL, 'o' },
	{ "network", required_argument, NULL, 'N' },
	{ "keep-id", no_argument, NULL, 'k' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ NULL },
};

static int append(char **list, const char *item, struct b4ns_error *err)
{
	return comma_list_append(list, item) < 0 ? fail(err, -ENOMEM, "out of memory") : 0;
}

static int take_option(struct run *run, int option, struct b4ns_error *err)
{
	switch (option) {
	case 'p':
		return b4ns_publish_check(optarg, err)
			       ?: append(&run->settings.publish, optarg, err);
	case 'i':
		return append(&run->settings.ignore, optarg, err);
	case 'o':
		return append(&run->settings.outbound_address, optarg, err);
	case 'N':
		return stack_find(optarg, &run->stack, err);
	case 'r':
		run->redirects[run->n_redirects++] = optarg;
		break;
	case 'd':
		run->settings.flags |= B4NS_CONTAINER_DIRECT;
		break;
	case 'n':
		run->settings.flags |= B4NS_CONTAINER_NESTED;
		break;
	case 'k':
		run->keep_id = true;
		break;
	case 'v':
		run->verbose = true;
		break;
	}
	return 0;
}

/* A program does not expect children that it did not make, so the server is an orphan. */
static int start_server(const struct run *run, struct b4ns_error *err)
{
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 || (pid = fork()) < 0)
		return fail(err, -errno, "cannot start the server: %s", strerror(errno));
	if (pid == 0) {
		close(pair[0]);
		setsid();
		pid = fork();
		if (pid < 0)
			log_error("cannot start the server: %s", strerror(errno));
		_exit(pid == 0 ? run_serve(run, pair[1]) : 0);
	}
	close(pair[1]);
	child_wait(pid);
	return pair[0];
}

/* Gives the server its turn, and waits for ours.  If it fails, it has said why. */
static int pass_turn(int sock, int fd, struct b4ns_error *err)
{
	char turn = 0;

	unix_send_fd(sock, &turn, 1, fd);
	if (TEMP_FAILURE_RETRY(read(sock, &turn, 1)) == 1)
		return 0;
	err->message[0] = '\0';
	return -EPIPE;
}

static int hand_over_filter(const struct run *run, int sock, struct b4ns_error *err)
{
	scoped_fd listener = b4ns_filter_install(run_filter_flags(run));

	if (listener == -EBUSY)
		return fail(
			err, listener,
			"this process is under a seccomp listener already, and can have only one; inside another b4ns run, give that one --nested");
	if (listener < 0)
		return fail(err, listener, "cannot install the filter: %s", strerror(-listener));
	return pass_turn(sock, listener, err);
}

static int prepare(struct run *run, struct b4ns_error *err)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	scoped_fd sock = -1;
	int r;

	/* With no port to use them for, they are the command's, like any other descriptor. */
	if (run->settings.publish)
		run->n_activated = take_activated_sockets();
	run->pid = getpid();
	sock = start_server(run, err);
	if (sock < 0)
		return sock;
	for (unsigned int i = 0; i < run->n_activated; i++)
		close(3 + (int)i);

	r = namespaces_enter(err);
	r = r ?: pass_turn(sock, -1, err);
	r = r ?: namespaces_finish(run, err);
	/* The stacks need a root in the namespace that owns the network, so this is one within. */
	if (r == 0 && run->keep_id)
		r = userns_enter(0, uid, gid, err);
	return r ?: hand_over_filter(run, sock, err);
}

static int run_command(int argc, char **argv, struct run *run)
{
	struct b4ns_error err = { "no command given; see 'b4ns run --help'" };
	int option, r = 0;

	while (r == 0 && (option = getopt_long(argc, argv, "+p:vh", options, NULL)) != -1) {
		if (option == '?')
			return EXIT_NOT_STARTED;
		if (option == 'h') {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		r = take_option(run, option, &err);
	}
	run->command = argv + optind;
	log_setup(NULL, run->verbose ? LOG_DEBUG : LOG_INFO);
	if (r < 0 || optind == argc || (!run->stack && stack_find(NULL, &run->stack, &err) < 0) ||
	    prepare(run, &err) < 0) {
		if (err.message[0])
			log_error("%s", err.message);
		return EXIT_NOT_STARTED;
	}
	execvp(run->command[0], run->command);
	log_error("%s: %s", run->command[0], strerror(errno));
	return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int command_run(int argc, char **argv)
{
	struct run run = { .redirects = calloc(argc, sizeof(char *)) };
	int status = EXIT_NOT_STARTED;

	if (run.redirects)
		status = run_command(argc, argv, &run);
	else
		log_error("out of memory");
	settings_clear(&run.settings);
	free(run.redirects);
	return status;
}
