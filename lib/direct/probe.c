/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "direct/probe.h"

#include "base/socket.h"
#include "direct/direct.h"

/* A new firewall rule thus counts within a second. */
#define VERDICT_LIFE (750 * MSEC)
#define PROBE_PERIOD (250 * MSEC)
#define VERDICTS_MAX 256

struct door {
	struct list link;
	uint64_t netns;
	struct ip addresses[2];
	uint16_t port;
};

struct verdict {
	struct list link;
	struct endpoint to;
	uint64_t netns;
	bool local, wanted;
	int probe;
	int64_t probed_at;

	/* Under the table's lock. */
	struct list under_way;
	struct endpoint from, host;
	int family;
	int64_t good_until;
};

void probe_table_init(struct probe_table *table)
{
	pthread_mutex_init(&table->lock, NULL);
	list_init(&table->doors);
	list_init(&table->under_way);
}

struct door *probe_open_door(struct direct *direct, uint16_t port)
{
	struct probe_table *table = direct->probes;
	struct door *door = malloc(sizeof(*door));
	scoped_lock(&table->lock);

	if (!door)
		return NULL;
	*door = (struct door){ .netns = direct->network->own->cookie,
			       .addresses = { direct->network->address[0],
					      direct->network->address[1] },
			       .port = port };
	list_append(&table->doors, &door->link);
	table->n_doors++;
	return door;
}

void probe_close_door(struct probe_table *table, struct door *door)
{
	scoped_lock(&table->lock);

	if (!door)
		return;
	list_remove(&door->link);
	table->n_doors--;
	free(door);
}

/* Anything else would get an empty connection from each probe. */
static bool has_door(struct direct *direct, const struct endpoint *to, bool local)
{
	struct probe_table *table = direct->probes;
	scoped_lock(&table->lock);

	list_for_each(struct door, door, &table->doors, link) {
		bool is_own = door->netns == direct->network->own->cookie;

		if (door->port == to->port && is_own == local &&
		    ip_equal(&door->addresses[!ip_is_v4(&to->ip)], &to->ip))
			return true;
	}
	return false;
}

bool probe_arrived(struct direct *direct, const struct endpoint *from, const struct endpoint *to,
		   const struct inner_listener *inner)
{
	struct probe_table *table = direct->probes;
	scoped_lock(&table->lock);

	list_for_each(struct verdict, verdict, &table->under_way, under_way) {
		if (!endpoint_equal(&verdict->from, from) || !endpoint_equal(&verdict->to, to) ||
		    verdict->local != (verdict->netns == direct->network->own->cookie))
			continue;
		list_remove(&verdict->under_way);
		verdict->host = inner->host;
		verdict->family = ip_family(inner->dual_stack ? &to->ip : &inner->host.ip);
		verdict->good_until = verdict->probed_at + VERDICT_LIFE;
		return true;
	}
	return false;
}

static void end_probe(struct probe_table *table, struct verdict *verdict)
{
	pthread_mutex_lock(&table->lock);
	list_remove(&verdict->under_way);
	pthread_mutex_unlock(&table->lock);
	socket_abort(&verdict->probe);
}

static void start_probe(struct direct *direct, struct verdict *verdict)
{
	struct probe_table *table = direct->probes;
	int family = ip_family(&verdict->to.ip);

	end_probe(table, verdict);
	verdict->wanted = false;
	verdict->probe = network_socket(direct->network, direct->network->own, family);
	/* The inner listener's thread must not see the connection before it can know its source. */
	pthread_mutex_lock(&table->lock);
	verdict->probed_at = time_now();
	if (socket_connect(verdict->probe, family, &verdict->to, 0) == 0 &&
	    socket_local(verdict->probe, &verdict->from) >= 0)
		list_append(&table->under_way, &verdict->under_way);
	pthread_mutex_unlock(&table->lock);
}

static void on_probe_time(struct chore *chore)
{
	struct direct *direct = container_of(chore, struct direct, probe);

	list_for_each(struct verdict, verdict, &direct->verdicts, link)
		if (verdict->wanted)
			start_probe(direct, verdict);
	timer_start(direct->loop, &direct->sweep, SEC);
}

static void drop_verdicts(struct direct *direct, int64_t probed_before)
{
	list_for_each(struct verdict, verdict, &direct->verdicts, link) {
		if (verdict->probed_at >= probed_before)
			continue;
		end_probe(direct->probes, verdict);
		list_remove(&verdict->link);
		direct->n_verdicts--;
		free(verdict);
	}
}

static void on_sweep(struct timer *timer)
{
	struct direct *direct = container_of(timer, struct direct, sweep);

	drop_verdicts(direct, time_now() - VERDICT_LIFE);
	if (direct->n_verdicts > 0)
		timer_start(direct->loop, timer, SEC);
}

void probes_init(struct direct *direct)
{
	list_init(&direct->verdicts);
	direct->probe.run = on_probe_time;
	direct->sweep.expired = on_sweep;
}

void probes_clear(struct direct *direct)
{
	drop_verdicts(direct, INT64_MAX);
}

static struct verdict *verdict_get(struct direct *direct, const struct endpoint *to, bool local)
{
	struct verdict *verdict;

	list_for_each(struct verdict, known, &direct->verdicts, link)
		if (endpoint_equal(&known->to, to))
			return known;
	if (direct->n_verdicts >= VERDICTS_MAX || !(verdict = malloc(sizeof(*verdict))))
		return NULL;
	*verdict = (struct verdict){
		.to = *to, .netns = direct->network->own->cookie, .local = local, .probe = -1
	};
	list_append(&direct->verdicts, &verdict->link);
	direct->n_verdicts++;
	return verdict;
}

static bool is_good(struct probe_table *table, const struct verdict *verdict, struct endpoint *host,
		    int *family)
{
	scoped_lock(&table->lock);

	*host = verdict->host;
	*family = verdict->family;
	return time_now() < verdict->good_until;
}

bool probe_consult(struct direct *direct, const struct endpoint *to, enum b4ns_reason reason,
		   struct endpoint *target, int *device)
{
	struct probe_table *table = direct->probes;
	bool local = reason == B4NS_REASON_LOCAL;
	struct host_route route;
	struct verdict *verdict;
	int family;

	/* A client on the container's loopback must come from the host's, which takes a relay. */
	if (table->n_doors == 0 || ip_is_loopback(&to->ip) ||
	    (!local && reason != B4NS_REASON_ON_LINK) || !has_door(direct, to, local))
		return false;
	/* A container with no way out gets no host socket. */
	if (network_ask(direct->network, direct->network->own,
			&(struct endpoint){ network_far_away(AF_INET) }, -1, AF_INET)
		    .reason)
		return false;
	verdict = verdict_get(direct, to, local);
	if (!verdict)
		return false;
	if (time_now() - verdict->probed_at > PROBE_PERIOD) {
		verdict->wanted = true;
		chore_add(direct->loop, &direct->probe);
	}
	if (!is_good(table, verdict, target, &family))
		return false;
	if (!direct_target(direct, target, family, target))
		return false;
	if (network_ask_host(direct->network, target, &route) < 0 || decide_host(&route))
		return false;
	*device = route.device;
	return true;
}
