/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Talks to the user's supervisors through their control sockets. */

#include "jsonio.h"

/* Sends one request, with @fd unless that is negative.  The caller owns *@ret, the reply. */
int control_call(const char *path, struct json_object *request, int fd, struct json_object **ret,
		 struct b4ns_error *err);
