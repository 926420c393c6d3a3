/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A client's end of the supervisor's sockets; keeper/handover.h and worker/control.h describe them. */

#include "jsonio.h"

/* Sends @request, which may be NULL from a failed allocation, and those descriptors that are not negative. */
int exchange_send(int sock, struct json_object *request, int first_fd, int second_fd,
		  struct b4ns_error *err);

/* Each of these fails with -EPIPE if the supervisor hangs up, and with -ETIMEDOUT after 10 seconds. */

/* Waits for the keeper to say that it has taken the message.  Its refusal is -EINVAL. */
int exchange_await_keeper(int sock, struct b4ns_error *err);

/* Waits for the worker's reply, which the caller owns.  A refusal is an error. */
int exchange_await_reply(int sock, struct json_object **ret, struct b4ns_error *err);

/* {"command": @command}, with each following pair of key and text whose text is not NULL. */
__attribute__((sentinel)) struct json_object *exchange_command(const char *command, ...);
