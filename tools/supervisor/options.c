/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "log.h"
#include "startup.h"

int ignore_list_append(char **list, const char *subnets)
{
	for (size_t length; (length = next_word(&subnets, LIST_SEPARATORS)); subnets += length) {
		scoped_string word = strndup(subnets, length);

		if (!word || (strcasecmp(word, "auto") != 0 && comma_list_append(list, word) < 0))
			return -ENOMEM;
	}
	return 0;
}

static int parse_descriptor(const char *text, int *ret, struct b4ns_error *err)
{
	unsigned long fd;

	if (!text_to_number(text, INT_MAX, &fd) || fcntl((int)fd, F_GETFD) < 0)
		return fail(err, -EBADF, "'%.60s' is no open descriptor", text);
	*ret = (int)fd;
	return 0;
}

static int take_option(struct options *options, int option, const char *value,
		       struct b4ns_error *err)
{
	int r = 0;

	switch (option) {
	case 'p':
		r = b4ns_publish_check(value, err);
		return r < 0 ? r : comma_list_append(&options->publish, value);
	case OPTION_SOCKET:
		options->socket_path = value;
		break;
	case OPTION_IGNORE:
		return ignore_list_append(&options->defaults.ignore, value);
	case OPTION_DIRECT:
		options->defaults.flags |= B4NS_CONTAINER_DIRECT;
		break;
	case OPTION_NESTED:
		options->defaults.flags |= B4NS_CONTAINER_NESTED;
		break;
	case OPTION_EXPORT:
		options->defaults.flags |= B4NS_CONTAINER_EXPORT;
		break;
	case OPTION_OUTBOUND_ADDRESS:
		if (!value[strspn(value, LIST_SEPARATORS)])
			return fail(err, -EINVAL, "it needs an address");
		return comma_list_append(&options->defaults.outbound_address, value);
	case OPTION_REDIRECT:
		options->redirects[options->cluster.n_redirects++] = value;
		return apply_redirect(NULL, value, err);
	case OPTION_ONE_CONTAINER:
		options->one_container = true;
		break;
	case OPTION_IDLE_EXIT:
		if (!text_to_number(value, INT_MAX, &options->idle_seconds) ||
		    !options->idle_seconds)
			return fail(err, -EINVAL, "'%.60s' is no positive number of seconds",
				    value);
		break;
	case OPTION_READY_FD:
		return parse_descriptor(value, &options->ready_fd, err);
	case OPTION_EXIT_FD:
		return parse_descriptor(value, &options->exit_fd, err);
	case OPTION_PID_FILE:
		options->pid_file = value;
		break;
	case OPTION_LOG_FILE:
		options->log_file = value;
		break;
	case OPTION_DEBUG:
		r = value ? parse_boolean(value, err) : 1;
		options->debug = r == 1;
		break;
	default:
		cluster_option(&options->cluster, option, value);
	}
	return r;
}

static _Noreturn void quit(struct options *options, int status)
{
	options_clear(options);
	exit(status);
}

static const char *name_of(const struct option *table, int option)
{
	while (table->val != option)
		table++;
	return table->name;
}

void options_parse(struct options *options, int argc, char **argv, const char *letters,
		   const struct option *table, const char *help)
{
	struct b4ns_error err = { "out of memory" };
	int option;

	log_setup(options->program, LOG_INFO);
	argv[0] = (char *)options->program;
	options->ready_fd = options->exit_fd = -1;
	options->cluster.redirects = options->redirects = calloc((size_t)argc, sizeof(char *));
	if (!options->redirects) {
		log_error("%s", err.message);
		quit(options, EXIT_FAILURE);
	}
	while ((option = getopt_long(argc, argv, letters, table, NULL)) != -1) {
		if (option == 'h')
			fputs(help, stdout);
		if (option == 'V')
			printf("%s %s\n", options->program, b4ns_version());
		if (option == 'h' || option == 'V' || option == '?')
			quit(options, option == '?' ? 2 : EXIT_SUCCESS);
		if (take_option(options, option, optarg, &err) < 0) {
			if (err.message[0] == '-')
				log_error("%s", err.message);
			else
				log_error("--%s: %s", name_of(table, option), err.message);
			quit(options, 2);
		}
	}
	if (optind < argc) {
		log_error("unexpected argument '%s'; see '%s --help'", argv[optind], argv[0]);
		quit(options, 2);
	}
	if (cluster_check(&options->cluster, &err) < 0) {
		log_error("%s", err.message);
		quit(options, 2);
	}
	log_setup(options->program, options->debug ? LOG_DEBUG : LOG_INFO);
}

void options_clear(struct options *options)
{
	settings_clear(&options->defaults);
	free(options->publish);
	free(options->redirects);
}
