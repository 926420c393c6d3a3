/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The supervisor's client, as a command.
 *
 *	client start				finds or starts one, and prints its socket
 *	client run ID NAME ANNOTATIONS COMMAND...	hands over a listener, and executes
 *	client give ID NETNS SPEC		all or nothing
 *	client offer ID NETNS SPEC		prints what is left
 *	client take ID [SPEC]
 *	client list
 */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "supervisor.h"
#include "unixsock.h"

static struct supervisor supervisor;
static struct b4ns_error error;

static void must(int r)
{
	if (r < 0)
		errx(EXIT_FAILURE, "%s: %s", strerrorname_np(-r), error.message);
}

/* The hand-over is a child's job, since its connect(2) would be trapped. */
static int run(char **args)
{
	struct client_container container = { args[0], args[1], .pid = getpid(), .netns = -1 };
	int pair[2], listener = -1, status;

	must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
	if (fork() == 0) {
		container.annotations = json_tokener_parse(args[2]);
		unix_receive_fd(pair[0], &(char){ 0 }, 1, &listener);
		status = supervisor_hand_over(&supervisor, &container, listener,
					      B4NS_FILTER_KILLABLE, &error);
		if (status < 0)
			warnx("%s: %s", strerrorname_np(-status), error.message);
		_exit(status < 0);
	}
	listener = b4ns_filter_install(B4NS_FILTER_KILLABLE);
	must((int)unix_send_fd(pair[1], "", 1, listener));
	close(listener);
	if (wait(&status) < 0 || status != 0)
		_exit(EXIT_FAILURE);
	execvp(args[3], args + 3);
	err(EXIT_FAILURE, "%s", args[3]);
}

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";
	scoped_json result = NULL;

	must(supervisor_find(&supervisor, !strcmp(command, "start"), &error));
	if (!strcmp(command, "start"))
		printf("%s%s\n", supervisor.path, supervisor.adds_ports ? " adds ports" : "");
	else if (argc >= 6 && !strcmp(command, "run"))
		return run(argv + 2);
	else if (argc == 5 && (!strcmp(command, "give") || !strcmp(command, "offer")))
		must(supervisor_give_ports(
			&supervisor,
			&(struct client_container){ argv[2], .netns = open(argv[3], O_RDONLY) },
			argv[4], command[0] == 'o' ? &result : NULL, NULL, &error));
	else if (argc >= 3 && !strcmp(command, "take"))
		must(supervisor_take_ports(&supervisor, argv[2], argv[3], &error));
	else if (!strcmp(command, "list"))
		must(supervisor_list_ports(&supervisor, &result, &error));
	else
		errx(2, "usage: see the source");
	if (result)
		puts(json_object_to_json_string(result));
	return EXIT_SUCCESS;
}
