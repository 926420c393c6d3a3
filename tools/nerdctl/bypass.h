/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A "bypass" is a container that nerdctl has announced: its ports, hand-over socket and files. */

#include "worker/worker.h"

/* Takes up those of an earlier worker. */
void bypass_resume_all(struct worker *worker);
void bypass_leave_all(struct worker *worker, bool for_good);

struct served *bypass_find(struct worker *worker, const char *id);

/* On success its socket listens.  -EEXIST if the id is in use. */
int bypass_create(struct worker *worker, struct json_object *request, struct served **ret,
		  struct b4ns_error *err);

/* Releases the ports and removes the files.  A container that still runs is served to its end. */
void bypass_delete(struct served *served);

/* {"id": ..., "pid": ..., "spec": the request}, or NULL if memory is short. */
struct json_object *bypass_describe(struct served *served);
