/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <getopt.h>
#include <stdio.h>

#include "client.h"
#include "commands.h"
#include "exchange.h"
#include "fields.h"
#include "survey.h"

static const char help[] =
	"Usage: b4ns debug CONTAINER\n"
	"Print a line for each connection that a running container makes or takes, with its path.\n"
	"It goes on until you interrupt it, or the container ends.\n"
	"\n"
	"Example:\n"
	"  b4ns debug web\n";

static int follow(struct json_object *container, struct b4ns_error *err)
{
	scoped_json request =
		exchange_command("debug", "container", text_at(container, "id"), NULL);
	scoped_json reply = NULL;
	scoped_fd sock = -1;
	char line[1024];
	int pair[2], r;
	ssize_t n;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_from_code(err, -errno);
	sock = pair[0];
	r = control_call(text_at(container, "control"), request, pair[1], &reply, err);
	close(pair[1]);
	if (r < 0)
		return r;
	log_info("following %s", title_of(container).text);
	while (fflush(stdout) == 0 && (n = recv(sock, line, sizeof(line), 0)) > 0)
		printf("%s %.*s\n", log_time().text, (int)n, line);
	log_info("the log has ended");
	return 0;
}

int command_debug(int argc, char **argv)
{
	static const struct option table[] = { { "help", no_argument, NULL, 'h' }, { NULL } };
	int option = getopt_long(argc, argv, "h", table, NULL);
	struct json_object *container;
	scoped_json survey = NULL;
	struct b4ns_error err;

	if (option == 'h')
		fputs(help, stdout);
	if (option != -1)
		return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
	if (argc - optind != 1)
		return usage_error("name one container; see 'b4ns status'");
	if (control_survey(&survey, &err) < 0 ||
	    !(container = survey_find(survey, "containers", argv[optind], &err)) ||
	    follow(container, &err) < 0)
		return report_failure(&err);
	return EXIT_SUCCESS;
}
