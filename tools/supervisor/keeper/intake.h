/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Takes the listeners that runtimes hand over into the keeper's store. */

#include "store.h"

/* Set @intake's members other than the server first.  @fd listens, and stays the caller's. */
void intake_open(struct intake *intake, int fd);

/* Ends the container of @listener, which must not run. */
void intake_refuse(struct stored *listener);
