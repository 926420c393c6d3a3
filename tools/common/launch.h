/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "util.h"

/*
 * Starts a supervisor that outlives the caller, its terminal and its scope.  On success it listens
 * at @usual or at @private.  @usual may be NULL; one at @private ends when it has long been idle.
 */
int launch_supervisor(const char *usual, const char *private, struct b4ns_error *err);
