/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/entries.h"

#include "base/socket.h"

#define IDLE_MAX 1024
#define EXPIRIES_MAX 128

/* The kernel goes through the rules one by one, for each datagram that the container sends. */
#define FLOW_RULES_MAX 128

#define ICMP_UNREACHABLE 3
#define ICMP6_UNREACHABLE 1

enum entry_kind {
	/* These two catch all that one port of the server sends to one client's address. */
	PORT_RULE,
	CLIENT_ROUTE,
	/* These catch one flow. A UDP server may also send to another port of its client's. */
	FLOW_RULE,
	FLOW_ROUTE,
	/* Leads the errors of the container's REJECT rules to a client's route. */
	REJECTION_RULE,
	/* It is nothing to the kernel, which would let two UDP sockets have the same two ends. */
	FLOW,
	SPARE_ADDRESS,
};

struct entry {
	struct map_link map_link;
	struct entry_key {
		uint16_t kind, protocol, port, way; /* the way only for a flow's */
		struct endpoint client;
	} key;
	struct list link;
	unsigned int claims;
	int64_t idle_since;

	/* For a route. */
	enum way way;
	int uplink;
	struct ip server;
	int verdict; /* of the container's own routes; unless it is 0, the kernel lacks this one */
};

static bool is_rule(const struct entry *entry)
{
	return entry->key.kind == PORT_RULE || entry->key.kind == FLOW_RULE ||
	       entry->key.kind == REJECTION_RULE;
}

static bool is_route(const struct entry *entry)
{
	return entry->key.kind == CLIENT_ROUTE || entry->key.kind == FLOW_ROUTE;
}

static uint32_t table_of(const struct entries *entries, const struct entry_key *key)
{
	bool of_flow = key->kind == FLOW_RULE || key->kind == FLOW_ROUTE;

	return slot_table(entries->slot, 2 * (of_flow + key->way) + (key->protocol == IPPROTO_UDP));
}

/*
 * The source is that of a reply from a UDP socket on the wildcard. A local route is delivered by the
 * loopback whatever device it names, and naming the uplink serves a server that is bound to that.
 */
static int put_route(const struct entries *entries, const struct entry *entry, bool present)
{
	const struct ip *client = &entry->key.client.ip;
	struct ip gateway = slot_gateway(entries->slot, ip_family(client));
	struct ip spare = slot_spare_address(entries->slot);
	bool local = entry->way == BY_LOOPBACK;
	struct own_route route = {
		table_of(entries, &entry->key),
		*client,
		local && ip_equal(&entry->server, &spare) ? LOOPBACK_DEVICE : entry->uplink,
		local,
		local ? NULL : &gateway,
		&entry->server,
	};

	return own_route_put(entries->slot, present ? RTM_NEWROUTE : RTM_DELROUTE, &route);
}

static int put_rule(const struct entries *entries, const struct entry_key *key, uint32_t priority,
		    bool present)
{
	struct own_rule rule = { priority + (key->kind != FLOW_RULE), table_of(entries, key),
				 key->protocol, key->port, key->client };

	return own_rule_put(entries->slot, present ? RTM_NEWRULE : RTM_DELRULE, &rule);
}

static int put(const struct entries *entries, const struct entry *entry, bool present)
{
	if (is_rule(entry))
		return put_rule(entries, &entry->key, entries->priority, present);
	if (is_route(entry))
		return put_route(entries, entry, present);
	return entry->key.kind == SPARE_ADDRESS ? spare_address_put(entries->slot, present) : 0;
}

static void renew(struct entries *entries, struct entry *entry, uint32_t old_priority)
{
	if (is_route(entry))
		entry->verdict =
			routing_judge(entries->slot, &entry->key.client.ip, &entry->server);
	put(entries, entry, entry->verdict != KEPT_OUT);
	if (is_rule(entry) && old_priority != entries->priority)
		put_rule(entries, &entry->key, old_priority, false);
}

void entries_renew(struct entries *entries)
{
	uint32_t old_priority = entries->priority;

	entries->priority = own_rules_priority(entries->slot);
	list_for_each(struct entry, entry, &entries->used, link)
		renew(entries, entry, old_priority);
	list_for_each(struct entry, entry, &entries->idle, link)
		renew(entries, entry, old_priority);
}

static void expire(struct entries *entries, struct entry *entry)
{
	put(entries, entry, false);
	entries->n_idle--;
	entries->n_flow_rules -= entry->key.kind == FLOW_RULE;
	map_remove(&entries->by_key, entry);
	list_remove(&entry->link);
	free(entry);
}

bool entries_expire(struct entries *entries, int64_t time)
{
	size_t count = 0;

	list_for_each(struct entry, entry, &entries->idle, link) {
		if (entry->idle_since >= time)
			break;
		if (count++ == EXPIRIES_MAX)
			return false;
		expire(entries, entry);
	}
	return true;
}

/* A route stays for the last packets of its connection, and for the client's next one. */
void entries_release(struct entries *entries, struct claim *claim)
{
	/* A route goes before the address that it names. */
	for (size_t i = ARRAY_SIZE(claim->entries); i-- > 0;) {
		struct entry *entry = claim->entries[i];

		if (!entry || --entry->claims > 0)
			continue;
		entry->idle_since = time_now();
		list_move_to_end(&entries->idle, &entry->link);
		if (++entries->n_idle > IDLE_MAX || entry->key.kind == FLOW)
			expire(entries, entry->key.kind == FLOW
						? entry
						: list_first(&entries->idle, struct entry, link));
	}
	*claim = (struct claim){ 0 };
}

bool claim_is_banned(const struct claim *claim)
{
	for (size_t i = 0; i < ARRAY_SIZE(claim->entries); i++)
		if (claim->entries[i] && claim->entries[i]->verdict == KEPT_OUT)
			return true;
	return false;
}

static struct entry_key key_of(enum entry_kind kind, const struct way_in *in)
{
	struct entry_key key = { kind, in->protocol,
				 kind == FLOW ? in->to.port : in->answering_port,
				 .client = in->from };
	bool v4 = ip_is_v4(&in->from.ip);

	if (kind == PORT_RULE || kind == REJECTION_RULE)
		key.client = (struct endpoint){ ip_any(ip_family(&in->from.ip)) };
	if (kind == CLIENT_ROUTE || kind == FLOW_ROUTE)
		key.port = key.client.port = 0;
	if (kind == FLOW_RULE || kind == FLOW_ROUTE)
		key.way = in->way;
	if (kind == REJECTION_RULE) {
		key.protocol = v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6;
		key.port = v4 ? ICMP_UNREACHABLE : ICMP6_UNREACHABLE;
	}
	return key;
}

static struct entry *find(struct entries *entries, enum entry_kind kind, const struct way_in *in)
{
	struct entry_key key = key_of(kind, in);

	return map_find(&entries->by_key, &key);
}

static int claim_one(struct entries *entries, enum entry_kind kind, const struct way_in *in,
		     struct claim *claim)
{
	struct entry *entry = find(entries, kind, in), **place = claim->entries;
	bool fresh = !entry;
	int r = 0;

	if (fresh) {
		entry = calloc(1, sizeof(*entry));
		if (entry)
			entry->key = key_of(kind, in);
		if (!entry || map_add(&entries->by_key, entry) < 0) {
			free(entry);
			return -ENOMEM;
		}
		entries->n_flow_rules += kind == FLOW_RULE;
	} else if (entry->claims == 0) {
		entries->n_idle--;
	}
	if (fresh || (is_route(entry) && (entry->way != in->way || entry->uplink != in->uplink ||
					  !ip_equal(&entry->server, &in->to.ip)))) {
		entry->way = in->way;
		entry->uplink = in->uplink;
		entry->server = in->to.ip;
		r = put(entries, entry, true);
	}
	if (r < 0 && fresh) {
		entries->n_idle++;
		expire(entries, entry);
		return r;
	}
	entry->claims++;
	list_move_to_end(&entries->used, &entry->link);
	while (*place)
		place++;
	*place = entry;
	return r;
}

int entries_claim_spare_address(struct entries *entries, struct claim *claim)
{
	return claim_one(entries, SPARE_ADDRESS, &(struct way_in){ 0 }, claim);
}

int entries_judge(struct entries *entries, const struct way_in *in)
{
	const struct entry *route = find(entries, CLIENT_ROUTE, in);

	route = route ?: find(entries, FLOW_ROUTE, in);
	return route ? route->verdict : routing_judge(entries->slot, &in->from.ip, &in->to.ip);
}

bool entries_have_flow(struct entries *entries, const struct way_in *in)
{
	return find(entries, FLOW, in) != NULL;
}

static bool needs_flow_rule(struct entries *entries, const struct way_in *in)
{
	const struct entry *route = find(entries, CLIENT_ROUTE, in);

	/* The client's connections from before the container had rules keep their route. */
	if (route && route->claims > 0 && route->way != in->way)
		return true;
	return (in->exact || in->protocol == IPPROTO_UDP) && entries->n_flow_rules < FLOW_RULES_MAX;
}

int entries_claim_way_back(struct entries *entries, const struct way_in *in, struct claim *claim)
{
	bool of_flow = needs_flow_rule(entries, in);
	int r = claim_one(entries, of_flow ? FLOW_ROUTE : CLIENT_ROUTE, in, claim);

	r = r ?: claim_one(entries, of_flow ? FLOW_RULE : PORT_RULE, in, claim);
	if (r == 0 && in->protocol == IPPROTO_UDP)
		return claim_one(entries, FLOW, in, claim);
	if (r == 0 && in->way == BY_ANNEX)
		return claim_one(entries, REJECTION_RULE, in, claim);
	return r;
}

void entries_init(struct entries *entries, const struct slot *slot)
{
	*entries = (struct entries){ slot, MAP_OF(struct entry, map_link, key) };
	list_init(&entries->used);
	list_init(&entries->idle);
}

void entries_clear(struct entries *entries)
{
	map_clear(&entries->by_key, free);
	entries_init(entries, entries->slot);
}
