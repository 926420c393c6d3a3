/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The command line that b4ns-supervisor and bypass4netnsd have in common. */

#include "cluster.h"
#include "settings.h"

struct worker;

/* A service that the worker offers on the main socket, in place of the hand-over. */
struct front {
	int (*start)(struct worker *worker, int listener, struct b4ns_error *err);
	/* @for_good is false if the next supervisor may take over. */
	void (*stop)(struct worker *worker, bool for_good);
};

struct options {
	const char *program;
	const struct front *front;
	const char *socket_path; /* NULL for the default */
	const char *default_socket_name;
	const char *pid_file;
	const char *log_file;
	int ready_fd;
	int exit_fd;
	bool debug;
	bool one_container;
	unsigned long idle_seconds; /* or 0, for no end */
	char *publish;
	struct settings defaults;
	const char **redirects;
	struct cluster_options cluster;
};

enum {
	OPTION_SOCKET = 0x100,
	OPTION_IGNORE,
	OPTION_DIRECT,
	OPTION_NESTED,
	OPTION_EXPORT,
	OPTION_OUTBOUND_ADDRESS,
	OPTION_REDIRECT,
	OPTION_ONE_CONTAINER,
	OPTION_IDLE_EXIT,
	OPTION_READY_FD,
	OPTION_EXIT_FD,
	OPTION_PID_FILE,
	OPTION_LOG_FILE,
	OPTION_DEBUG,
	OPTION_NO_EFFECT,
};

/* clang-format off */
#define COMMON_OPTIONS \
	{ "ignore", required_argument, NULL, OPTION_IGNORE }, \
	{ "direct", no_argument, NULL, OPTION_DIRECT }, \
	{ "nested", no_argument, NULL, OPTION_NESTED }, \
	{ "export", no_argument, NULL, OPTION_EXPORT }, \
	{ "outbound-address", required_argument, NULL, OPTION_OUTBOUND_ADDRESS }, \
	{ "redirect", required_argument, NULL, OPTION_REDIRECT }, \
	{ "ready-fd", required_argument, NULL, OPTION_READY_FD }, \
	{ "exit-fd", required_argument, NULL, OPTION_EXIT_FD }, \
	{ "pid-file", required_argument, NULL, OPTION_PID_FILE }, \
	{ "log-file", required_argument, NULL, OPTION_LOG_FILE }, \
	{ "debug", optional_argument, NULL, OPTION_DEBUG }, \
	{ "help", no_argument, NULL, 'h' }, \
	{ "version", no_argument, NULL, 'V' }, \
	CLUSTER_OPTIONS
/* clang-format on */

#define COMMON_HELP \
	"      --ignore CIDR,...      leave connections with these subnets on the slow path\n" \
	"      --direct               faster servers, but a container can race to the host's loopback\n" \
	"      --nested               also serve pods inside a container\n" \
	"      --outbound-address IP  connect from this address of the host\n" \
	"      --redirect ADDR:PORT=TARGET[,TARGET]...\n" \
	"                             send connections elsewhere: to ADDR:PORT or unix:PATH\n" \
	"      --export               offer other nodes every port that a container listens on\n" CLUSTER_HELP \
	"      --ready-fd N           write a byte to descriptor N when ready, and close it\n" \
	"      --exit-fd N            stop when descriptor N is readable or hung up\n" \
	"      --pid-file FILE        write the process id to FILE\n" \
	"      --log-file FILE        append the log to FILE too\n" \
	"      --debug                log each connection\n" \
	"  -h, --help                 show this help\n" \
	"  -V, --version              show the version\n"

/* Fills in @options, which has its program's name.  Exits after --help, or with 2 on a mistake. */
void options_parse(struct options *options, int argc, char **argv, const char *letters,
		   const struct option *table, const char *help);
void options_clear(struct options *options);

/* Appends subnets to *@list, but for the word "auto": what it asks for is always done. */
int ignore_list_append(char **list, const char *subnets);
