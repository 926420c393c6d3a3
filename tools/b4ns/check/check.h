/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "util.h"

enum verdict {
	FINE,
	LIMITED, /* slower, or one way of use is closed */
	BROKEN,
};

/*
 * Each says in @text what it found and, unless that is FINE, the remedy after "; ".  Each runs in
 * a process of its own, which it may change for good.
 */
enum verdict check_kernel(struct b4ns_error *text);
enum verdict check_killable(struct b4ns_error *text);
enum verdict check_wake_up(struct b4ns_error *text);
enum verdict check_thread_pidfd(struct b4ns_error *text);
enum verdict check_listener(struct b4ns_error *text);
enum verdict check_seal(struct b4ns_error *text);
enum verdict check_user_namespaces(struct b4ns_error *text);
enum verdict check_yama(struct b4ns_error *text);
enum verdict check_selinux(struct b4ns_error *text);

enum verdict check_supervisors(struct b4ns_error *text);
enum verdict check_routes(struct b4ns_error *text);

enum verdict check_slow_path(struct b4ns_error *text);
enum verdict check_containers(struct b4ns_error *text);

struct engine;
enum verdict check_engine(const struct engine *engine, struct b4ns_error *text);

/* What check_engine() runs in a container.  Returns the exit status. */
int check_dial(const char *text);

#define found(text, verdict, ...) (error_format(text, __VA_ARGS__), verdict)
