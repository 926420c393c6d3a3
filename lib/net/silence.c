/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/silence.h"

#include <linux/inet_diag.h>

#include "base/map.h"
#include "base/socket.h"
#include "net/diag.h"

#define DIALLED 64
#define LOOK_TIME (500 * MSEC)

/* A SYN is sent again after a second, so one with less than this left has waited for a while. */
#define OVERDUE_MS 700

/* A trial is won if the plain scout is answered, and the sealed one is not within LEAD ticks more. */
#define TICK (100 * MSEC)
#define TICKS_MAX 10
#define LEAD 2
#define WINS 2 /* in a row, since a packet can be lost */

#define FINDING_LIFE (3600 * SEC)
#define FINDINGS_TO_SUSPECT 2

static struct errand *slot_of(const struct silence *silence, const struct endpoint *to)
{
	return &silence->dialled[hash_bytes(0, to, sizeof(*to)) % DIALLED];
}

static size_t count_findings(const struct silence *silence, const struct ip *ip, int device)
{
	size_t count = 0;

	for (size_t i = 0; i < MIN(silence->n_findings, ARRAY_SIZE(silence->findings)); i++) {
		const struct finding *finding = &silence->findings[i];

		count += finding->device == device && (!ip || ip_equal(&finding->ip, ip)) &&
			 time_now() < finding->expiry;
	}
	return count;
}

bool silence_covers(const struct silence *silence, const struct ip *ip, int device)
{
	return count_findings(silence, ip, device) > 0;
}

bool silence_suspects(const struct silence *silence, int device)
{
	return count_findings(silence, NULL, device) >= FINDINGS_TO_SUSPECT;
}

static int on_connecting(const struct nlmsghdr *message, void *userdata)
{
	const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(message);
	struct endpoint to = endpoint_from_diag(socket, true);
	struct silence *silence = userdata;
	struct errand *errand = slot_of(silence, &to);

	if (!errand->device || errand->device != (int)socket->id.idiag_if ||
	    !endpoint_equal(&errand->to, &to) ||
	    (socket->idiag_retrans == 0 && socket->idiag_expires > OVERDUE_MS))
		return 0;
	/* Each gets one trial, until it is dialled again. */
	silence->trial = (struct trial){ *errand, -1, -1 };
	errand->device = 0;
	return 1;
}

/* Asking for the host's connecting sockets spares us a record of each one that we hand out. */
static bool find_unanswered(struct silence *silence)
{
	scoped_netlink diag = mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC | SOCK_NONBLOCK);

	return diag && diag_connecting(diag, on_connecting, silence) > 0;
}

static void end_round(struct trial *trial)
{
	socket_abort(&trial->plain);
	socket_abort(&trial->sealed);
}

static bool start_round(struct trial *trial)
{
	trial->ticks = trial->lead = 0;
	trial->sealed = scout_send(&trial->errand, true);
	trial->plain = scout_send(&trial->errand, false);
	return trial->plain >= 0 && trial->sealed >= 0;
}

/* Returns whether the trial goes on. */
static bool advance(struct silence *silence)
{
	struct trial *trial = &silence->trial;

	if (scout_is_answered(trial->sealed))
		return false;
	if (trial->plain >= 0 && !scout_is_answered(trial->plain))
		return ++trial->ticks < TICKS_MAX;
	socket_abort(&trial->plain);
	if (trial->lead++ < LEAD)
		return true;
	end_round(trial);
	if (++trial->wins < WINS)
		return start_round(trial);
	silence->findings[silence->n_findings++ % ARRAY_SIZE(silence->findings)] =
		(struct finding){ trial->errand.to.ip, trial->errand.device,
				  time_now() + FINDING_LIFE };
	silence->learned(silence);
	return false;
}

static void on_timer(struct timer *timer)
{
	struct silence *silence = container_of(timer, struct silence, timer);
	struct trial *trial = &silence->trial;

	if (trial->sealed >= 0 && advance(silence)) {
		timer_start(silence->loop, timer, TICK);
		return;
	}
	end_round(trial);
	if (find_unanswered(silence) && start_round(trial)) {
		timer_start(silence->loop, timer, TICK / 2);
		return;
	}
	end_round(trial);
	if (time_now() < silence->watch_until)
		timer_start(silence->loop, timer, LOOK_TIME);
}

void silence_watch(struct silence *silence, const struct errand *errand, int64_t until)
{
	if (!silence->dialled && !(silence->dialled = calloc(DIALLED, sizeof(*errand))))
		return;
	*slot_of(silence, &errand->to) = *errand;
	silence->watch_until = MAX(silence->watch_until, until + 2 * LOOK_TIME);
	timer_start(silence->loop, &silence->timer, LOOK_TIME);
}

void silence_init(struct silence *silence)
{
	silence->timer.expired = on_timer;
	silence->trial.plain = silence->trial.sealed = -1;
}

void silence_clear(struct silence *silence)
{
	end_round(&silence->trial);
	free(silence->dialled);
}
