/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Five shortcuts for speed, each in a file of its own. To take one out, have its functions do
 * nothing and return false or NULL: their callers then go the plain way.
 */

#include "accept/doorbell.h"

struct acceptance;
struct inbound;
struct options;

struct shortcuts {
	struct last_listener {
		uint64_t cookie;
		int family;
		struct endpoint local;
	} last_listener;
	struct recent_options *recent_options;
	struct service *primed_for;
	struct doorbell primed;
	bool primed_has_fired;
};

/* What they know of one service. */
struct service_pace {
	unsigned int run;	/* accepts since the last lull, up to STEADY_RUN */
	uint64_t sole_listener; /* the cookie of one that gets every doorbell, and at once */
	unsigned int streak;	/* accepts since the backlog's last turn */
};

/* pace.c: three of them pay only while clients come without a lull of some milliseconds. */
bool pace_is_steady(const struct service *service);
void pace_note_accept(struct service *service);
void pace_note_lull(struct service *service);
void pace_note_listen(struct service *service);

/* shared_doorbell.c */
void shared_doorbell_note_listener(const struct acceptance *call, bool takes_host_sockets);
bool shared_doorbell_covers(const struct client *client);
struct client *shared_doorbell_next(const struct acceptance *call, bool backlog_is_empty);
void shared_doorbell_serve_waiters(struct service *service);

/* primed_doorbell.c */
void primed_doorbell_prepare(struct service *service);
void primed_doorbell_fire_early(struct service *service);
bool primed_doorbell_fire(struct service *service, struct doorbell *ret);
bool primed_doorbell_misfired(struct service *service, const struct endpoint *from);
void primed_doorbell_drop(struct service *service);

/* batching.c */
void batching_pause(struct service *service);
void batching_resume(struct service *service);

/* last_listener.c */
bool last_listener_recall(struct inbound *inbound, struct acceptance *call);
void last_listener_keep(struct inbound *inbound, const struct acceptance *call);
void last_listener_forget(struct inbound *inbound);

/* recent_options.c */
const struct options *recent_options_find(const struct acceptance *call,
					  const struct client *client);
void recent_options_keep(const struct acceptance *call, const struct options *options);
void recent_options_clear(struct inbound *inbound);
