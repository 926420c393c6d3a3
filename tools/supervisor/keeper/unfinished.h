/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Carries the hand-overs that have begun across a restart.  @common is the main socket's intake. */

#include "store.h"

/* Reads the messages that have come in part, and leaves the other connections with the manager. */
void unfinished_leave(struct intake *common);

/* Gives the connections that the last keeper left to their intakes, which must be open. */
void unfinished_resume(struct intake *common);
