/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <syslog.h>

#include "util.h"

/*
 * Each message is one line on standard error, "PROGRAM: text", written at once so that threads
 * and processes do not mix their lines.  The program's own name and LOG_INFO are the defaults.
 */
void log_setup(const char *program, int max_priority);

/* Also writes each line to @fd, which stays open. */
void log_copy_to(int fd);

/*
 * From now on each line starts with the time, but not on a standard error that leads to systemd's
 * journal, which keeps its own.
 */
void log_show_time(void);

/* The local time, as in RFC 3339. */
struct log_time {
	char text[48];
};
struct log_time log_time(void);

void log_message(int priority, const char *format, ...) PRINTF(2, 3);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_message(LOG_DEBUG, __VA_ARGS__)

/* Sends the library's messages the same way. */
void log_attach(struct b4ns_ctx *ctx);
void log_from_library(void *userdata, int priority, const char *message);
