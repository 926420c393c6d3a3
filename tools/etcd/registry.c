/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "registry.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/list.h"
#include "base/map.h"

/* Renewals are also how we notice a member that has hung. */
#define RENEW_MS_MAX 3000

/* One key.  A pod's has no port, and the registry's contact in place of a target. */
struct claim {
	struct map_link map_link;
	struct endpoint dialled, target;
	bool wanted, seen, synced;
	struct list link;
};

struct registry {
	struct store *store;
	struct notes *notes;
	struct ip node;
	unsigned int ttl;
	int64_t lease, renew_at;
	char owner[sizeof("0123456789abcdef")];
	char node_key[LAYOUT_KEY_MAX];
	char contact[LAYOUT_VALUE_MAX];
	bool joined; /* the lease and the node's key are there */
	bool ever_granted, told_of_host_address;

	struct map by_dialled;
	struct list claims;
};

struct registry *registry_new(struct store *store, const struct ip *node, unsigned int ttl,
			      struct notes *notes)
{
	struct registry *registry;
	uint64_t random;

	/* With an ID of our own choice, a grant is safe to repeat and the keys keep their names. */
	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return NULL;
	registry = malloc(sizeof(*registry));
	if (!registry)
		return NULL;
	*registry = (struct registry){ store, notes, *node, ttl, (int64_t)(random >> 1 | 1) };
	registry->by_dialled = MAP_OF(struct claim, map_link, dialled);
	list_init(&registry->claims);
	snprintf(registry->owner, sizeof(registry->owner), "%016" PRIx64, registry->lease);
	layout_key(&(struct item){ ITEM_NODE }, registry->owner, registry->node_key);
	return registry;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	if (registry->ever_granted)
		store_revoke(registry->store, registry->lease);
	map_clear(&registry->by_dialled, free);
	free(registry);
}

const char *registry_node_key(const struct registry *registry)
{
	return registry->node_key;
}

static int want(struct registry *registry, const struct endpoint *dialled,
		const struct endpoint *target)
{
	struct claim *found = map_find(&registry->by_dialled, dialled);
	struct claim *claim = found ?: calloc(1, sizeof(*claim));

	if (!claim)
		return -ENOMEM;
	if (!found) {
		claim->dialled = *dialled;
		if (map_add(&registry->by_dialled, claim) < 0) {
			free(claim);
			return -ENOMEM;
		}
		list_append(&registry->claims, &claim->link);
	}
	/* Of several host ports for one container port, the first serves. */
	if (claim->seen)
		return 0;
	if (!claim->wanted || !endpoint_equal(&claim->target, target))
		claim->synced = false;
	claim->target = *target;
	claim->wanted = claim->seen = true;
	return 0;
}

/* pasta gives a container the host's address, which on other nodes has to go on meaning the host. */
static bool is_host_address(struct registry *registry, const struct endpoint *dialled)
{
	if (!ip_equal(&dialled->ip, &registry->node))
		return false;
	if (!registry->told_of_host_address)
		note(registry->notes, LOG_WARNING,
		     "a container that has the node's own address is not registered in etcd");
	registry->told_of_host_address = true;
	return true;
}

static int on_pod(void *userdata, const char *pod, const char *contact)
{
	struct registry *registry = userdata;
	struct endpoint dialled = { 0 };

	snprintf(registry->contact, sizeof(registry->contact), "%s", contact);
	return ip_parse(pod, &dialled.ip) ? want(registry, &dialled, &(struct endpoint){ 0 }) : 0;
}

/* A redirect to a pod's hostPort would lead around its node's rules. */
static bool is_pod(const struct registry *registry, const struct ip *address)
{
	const struct claim *found = map_find(&registry->by_dialled, &(struct endpoint){ *address });

	return found && found->seen;
}

static int on_port(void *userdata, const struct b4ns_port *port)
{
	static const int families[] = { AF_INET, AF_INET6 };
	struct endpoint target = endpoint_from_sockaddr(port->host), dialled[2];
	struct registry *registry = userdata;
	size_t count = 0;

	if (port->protocol != IPPROTO_TCP || !port->owner)
		return 0;
	if (ip_is_any(&target.ip) && ip_is_v4(&target.ip) == ip_is_v4(&registry->node))
		target.ip = registry->node;
	if (ip_flaw(&target.ip))
		return 0;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		struct sockaddr_storage address;

		if (b4ns_container_get_address(port->owner, families[i], &address) < 0)
			continue;
		dialled[count] = endpoint_from_sockaddr((struct sockaddr *)&address);
		dialled[count].port = port->container_port;
		if (is_host_address(registry, &dialled[count]) ||
		    is_pod(registry, &dialled[count].ip))
			return 0;
		count += !ip_flaw(&dialled[count].ip);
	}
	for (size_t i = 0; i < count; i++)
		if (want(registry, &dialled[i], &target) < 0)
			return -ENOMEM;
	return 0;
}

int registry_scan(struct registry *registry, struct b4ns_ctx *ctx)
{
	int r;

	list_for_each(struct claim, claim, &registry->claims, link)
		claim->seen = false;
	r = b4ns_pods_foreach(ctx, on_pod, registry)
		    ?: b4ns_publish_foreach(ctx, NULL, on_port, registry);
	if (r < 0)
		return r;
	list_for_each(struct claim, claim, &registry->claims, link)
		if (!claim->seen)
			claim->wanted = claim->synced = false;
	return 0;
}

void registry_doubt(struct registry *registry)
{
	registry->joined = false;
}

static int renew(struct registry *registry, struct b4ns_error *err)
{
	int64_t now = now_ms(), interval = registry->ttl * 1000 / 3;
	int r = now < registry->renew_at ? 1 : store_renew(registry->store, registry->lease, err);

	if (r == 0)
		registry->renew_at = now + (interval < RENEW_MS_MAX ? interval : RENEW_MS_MAX);
	return r < 0 ? r : 0;
}

static int join(struct registry *registry, struct b4ns_error *err)
{
	struct item item = { ITEM_NODE, .target.ip = registry->node };
	char value[LAYOUT_VALUE_MAX];
	struct pair pair = { registry->node_key, layout_value(&item, value) };
	int r = store_grant(registry->store, registry->lease, registry->ttl, err);

	if (r < 0)
		return r;
	registry->ever_granted = true;
	list_for_each(struct claim, claim, &registry->claims, link)
		claim->synced = false;
	r = store_write(registry->store, &pair, 1, registry->lease, err);
	registry->joined = r == 0;
	return r;
}

/* Writes the next claims that are not in step, from *@cursor, which it moves on. */
static int write_batch(struct registry *registry, struct claim **cursor, struct b4ns_error *err)
{
	char keys[STORE_BATCH_MAX][LAYOUT_KEY_MAX], values[STORE_BATCH_MAX][LAYOUT_VALUE_MAX];
	struct claim *batch[STORE_BATCH_MAX], *claim;
	struct pair pairs[STORE_BATCH_MAX];
	size_t count = 0;
	int r;

	for (claim = *cursor; claim && count < STORE_BATCH_MAX;
	     claim = list_after(&registry->claims, claim, link)) {
		struct item item = { claim->dialled.port ? ITEM_PORT : ITEM_POD, claim->dialled,
				     claim->target, registry->contact };

		if (claim->synced)
			continue;
		pairs[count].key = layout_key(&item, registry->owner, keys[count]);
		pairs[count].value = claim->wanted ? layout_value(&item, values[count]) : NULL;
		batch[count++] = claim;
	}
	*cursor = claim;
	r = count ? store_write(registry->store, pairs, count, registry->lease, err) : 0;
	for (size_t i = 0; r == 0 && i < count; i++) {
		batch[i]->synced = true;
		if (batch[i]->wanted)
			continue;
		list_remove(&batch[i]->link);
		map_remove(&registry->by_dialled, batch[i]);
		free(batch[i]);
	}
	return r;
}

static int write_all(struct registry *registry, struct b4ns_error *err)
{
	struct claim *cursor = list_first(&registry->claims, struct claim, link);
	int r = registry->joined ? 0 : join(registry, err);

	do
		r = r ?: renew(registry, err) ?: write_batch(registry, &cursor, err);
	while (r == 0 && cursor);
	return r;
}

int registry_sync(struct registry *registry, struct b4ns_error *err)
{
	int r = write_all(registry, err);
	int64_t wait;

	if (r == -ENOENT) {
		registry->joined = false;
		r = write_all(registry, err);
	}
	wait = registry->renew_at - now_ms();
	return r < 0 ? r : wait < 0 ? 0 : (int)wait;
}
