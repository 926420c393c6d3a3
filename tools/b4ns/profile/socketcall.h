/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The part of a merge that concerns socketcall(2), by which 32-bit programs make socket calls. */

#include "profile.h"

void socketcall_add_rule(struct json_object *rules, struct json_object *model, unsigned int call,
			 bool notify);

/* Its number under socketcall(2), or 0. */
unsigned int socketcall_of(const char *syscall);

/* Whether conditions on socketcall(2) compete with the rule that is derived for @syscall. */
bool socketcall_is_contested(struct json_object *profile, const char *syscall);

/* Call these two last, in this order. */
void socketcall_trap(struct json_object *profile, unsigned int filter_flags);
void socketcall_put_first(struct json_object *profile);
