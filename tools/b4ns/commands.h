/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "log.h"

/*
 * Each subcommand gets the arguments from its own name on, and returns the exit status: 0, 1 for
 * a failure, or 2 for a wrong command line.  argv[0] and program_invocation_short_name are
 * "b4ns NAME", so getopt_long(3) and warn(3) start their messages with that.
 */

#define EXIT_USAGE 2

/* Each logs one line, and has the exit status as its value. */
#define usage_error(...) (log_error(__VA_ARGS__), EXIT_USAGE)
#define report_failure(err) (log_error("%s", (err)->message), EXIT_FAILURE)

/* In alphabetical order. */
int command_check(int argc, char **argv);
int command_connections(int argc, char **argv);
int command_debug(int argc, char **argv);
int command_hook(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_publish(int argc, char **argv);
int command_run(int argc, char **argv);
int command_service(int argc, char **argv);
int command_setup(int argc, char **argv);
int command_status(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_wrap(int argc, char **argv);
