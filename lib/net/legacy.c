/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/legacy.h"

#include <net/if.h>
#include <netinet/in.h>

#include <linux/netfilter_ipv4/ip_tables.h>

#include "base/proc.h"
#include "net/netns.h"

/* No table is this large for its empty chains alone, so it need not be read to say that it has rules. */
#define EMPTY_SIZE_MAX 16384
#define SIZE_MAX_READ (32 << 20)

/* The two families number and lay out their requests alike. */
static const struct protocol {
	int family, level;
	const char *names, *our_names;
} protocols[] = {
	{ AF_INET, IPPROTO_IP, "ip_tables_names", "/proc/net/ip_tables_names" },
	{ AF_INET6, IPPROTO_IPV6, "ip6_tables_names", "/proc/net/ip6_tables_names" },
};

static const char *const tables[] = { "filter", "nat", "mangle", "raw", "security" };

struct inquiry {
	int netns;
	size_t size_max;
	struct ruleset *ruleset;
	struct legacy_query *query;
};

static int read_table(const struct inquiry *inquiry, int fd, const struct protocol *protocol,
		      const char *name, bool with_policies)
{
	scoped_free struct ipt_get_entries *table = NULL;
	struct ipt_getinfo info = { 0 };
	socklen_t size = sizeof(info);
	int r;

	memcpy(info.name, name, strlen(name));
	r = checked(getsockopt(fd, protocol->level, IPT_SO_GET_INFO, &info, &size));
	if (r < 0 || info.size > inquiry->size_max)
		return r ?: -E2BIG;
	/* An empty table has a policy for each hook, and an end mark. */
	if (!with_policies && info.num_entries == __builtin_popcount(info.valid_hooks) + 1U)
		return 0;
	size = sizeof(*table) + info.size;
	table = calloc(1, size);
	if (!table)
		return -ENOMEM;
	memcpy(table->name, info.name, sizeof(info.name));
	table->size = info.size;
	r = checked(getsockopt(fd, protocol->level, IPT_SO_GET_ENTRIES, table, &size));
	/* The table has been replaced between the two calls. */
	if (r == -EAGAIN)
		return -EINTR;
	return r ?: ruleset_add_table(inquiry->ruleset, protocol->family, &info, table->entrytable);
}

/*
 * Returns a bit for each table that may have rules. The list belongs to the host's root if the
 * namespace was made before its uid map was written. We then ask for all, which creates them, empty.
 */
static int list_tables(struct legacy_family *state)
{
	char names[128];
	int r, listed = 0;

	if (state->names < 0)
		return ((1 << ARRAY_SIZE(tables)) - 1) & ~state->missing;
	r = proc_reread(state->names, names, sizeof(names));
	/* The module has gone, and may come back with another file. */
	if (r == -EIO) {
		fd_drop(&state->names);
		state->is_open = false;
	}
	for (size_t i = 0; r > 0 && i < ARRAY_SIZE(tables); i++)
		listed |= !!strstr(names, tables[i]) << i;
	return r < 0 ? r : listed;
}

static int read_family(const struct inquiry *inquiry, struct legacy *legacy, int index)
{
	struct legacy_family *state = &legacy->families[index];
	const struct protocol *protocol = &protocols[index];
	int listed, r = 0;
	bool hurried;

	if (inquiry->query->unloaded & 1U << index)
		return 0;
	/* The module's file appears in all namespaces at once. */
	if (!state->is_open && access(protocol->our_names, F_OK) < 0) {
		inquiry->query->unloaded |= (errno == ENOENT) << index;
		return errno == ENOENT ? 0 : checked(-1);
	}
	if (!state->is_open) {
		state->names = netns_open_one(inquiry->netns,
					      (struct netns_order){ .file = protocol->names });
		if (state->names < 0 && state->names != -EACCES)
			return state->names;
		state->is_open = true;
	}
	listed = list_tables(state);
	if (listed > 0 && state->socket < 0)
		state->socket = netns_open_one(
			inquiry->netns, (struct netns_order){ protocol->family, SOCK_DGRAM });
	if (listed <= 0 || state->socket < 0)
		return listed <= 0 ? listed : state->socket;
	/* Reading every table is slow, so rare places for a restriction are tried once a second. */
	hurried = state->names < 0 && !inquiry->query->is_suspicious && !legacy->has_rules &&
		  time_now() < state->clean_until;
	if (!hurried)
		state->clean_until = time_now() + SEC;
	for (size_t i = 0; i < ARRAY_SIZE(tables) - hurried && r == 0; i++) {
		if (listed & 1 << i)
			r = read_table(inquiry, state->socket, protocol, tables[i],
				       !hurried || i == 0);
		if (r == -ENOENT) {
			state->missing |= 1U << i;
			r = 0;
		}
	}
	return r;
}

static int read_families(const struct inquiry *inquiry, struct legacy *legacy)
{
	int r = read_family(inquiry, legacy, 0);

	/* An AF_INET6 socket can reach both families. */
	return r == 0 && inquiry->query->family == AF_INET6 ? read_family(inquiry, legacy, 1) : r;
}

int legacy_in_use(struct legacy *legacy, int netns, struct legacy_query *query)
{
	struct ruleset ruleset = { 0 };
	int r = read_families(&(struct inquiry){ netns, EMPTY_SIZE_MAX, &ruleset, query }, legacy);

	if (r == -E2BIG || r == -EINTR || ruleset.filters)
		r = 1;
	ruleset_clear(&ruleset);
	if (r > 0 || query->family == AF_INET6)
		legacy->has_rules = r > 0;
	return r;
}

int legacy_load(struct legacy *legacy, int netns, struct ruleset *ruleset)
{
	struct legacy_query query = { AF_INET6, .is_suspicious = true };

	return read_families(&(struct inquiry){ netns, SIZE_MAX_READ, ruleset, &query }, legacy);
}

bool legacy_is_change(int level, int name)
{
	return (level == IPPROTO_IP || level == IPPROTO_IPV6) && name == IPT_SO_SET_REPLACE;
}

void legacy_init(struct legacy *legacy)
{
	for (size_t i = 0; i < ARRAY_SIZE(legacy->families); i++)
		legacy->families[i] = (struct legacy_family){ .names = -1, .socket = -1 };
}

void legacy_clear(struct legacy *legacy)
{
	for (size_t i = 0; i < ARRAY_SIZE(legacy->families); i++) {
		fd_drop(&legacy->families[i].names);
		fd_drop(&legacy->families[i].socket);
	}
}
