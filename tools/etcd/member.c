/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Two threads, each with a connection of its own: the reader copies etcd to the table, and the
 * writer copies our ports to etcd.  A container's thread only ever leaves them a note.
 */
#include "member.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "base/list.h"
#include "registry.h"
#include "table.h"

#define TTL_DEFAULT 10
#define TTL_MIN 2
#define TTL_MAX 86400
#define RETRY_MS 200
#define FIRST_TABLE_MS 500

struct resident {
	struct b4ns_container *container;
	struct ip addresses[2]; /* zeroes where it has none */
	struct list link;
};

struct task {
	struct store store;
	pthread_t thread;
	bool started, failing;
};

struct member {
	struct b4ns_ctx *ctx;
	struct notes notes;
	struct table *table;
	struct registry *registry;
	struct task reader, writer;
	atomic_bool changed, evicted;

	pthread_mutex_t lock; /* for what follows */
	pthread_cond_t tried_cond;
	bool tried; /* to load the first table */
	struct list residents;
};

/* Says when a task starts to fail and when it recovers, and nothing in between. */
static void report(struct member *member, struct task *task, int64_t result, const char *what,
		   const struct b4ns_error *err)
{
	if (result == -ECANCELED || (result < 0) == task->failing)
		return;
	task->failing = result < 0;
	if (task->failing)
		note(&member->notes, LOG_WARNING, "cannot %s, and will keep trying: %s", what,
		     err->message);
	else
		note(&member->notes, LOG_INFO, "can %s again", what);
}

static int on_pair(void *userdata, const struct pair *pair)
{
	struct member *member = userdata;

	return table_update(member->table, pair);
}

static void on_flush(void *userdata)
{
	struct member *member = userdata;

	if (!table_has(member->table, registry_node_key(member->registry)))
		member->evicted = true;
	if (table_flush(member->table) < 0 || member->evicted)
		gateway_interrupt(member->writer.store.gateway);
}

static int64_t load_table(struct member *member, struct b4ns_error *err)
{
	int64_t revision;

	table_mark(member->table);
	revision = store_list(&member->reader.store, "", on_pair, member, err);
	if (revision >= 0) {
		table_sweep(member->table);
		on_flush(member);
	}
	pthread_mutex_lock(&member->lock);
	member->tried = true;
	pthread_cond_signal(&member->tried_cond);
	pthread_mutex_unlock(&member->lock);
	return revision;
}

/*
 * Every watch starts from a fresh listing.  Resuming at the last revision would not survive
 * compaction, and would silently miss changes if etcd came back with other data.
 */
static void *read_loop(void *userdata)
{
	struct member *member = userdata;
	struct store *store = &member->reader.store;
	struct watch watch = { store->root, on_pair, on_flush, member };
	struct b4ns_error err;

	do {
		int64_t revision = load_table(member, &err);

		report(member, &member->reader, revision, "follow the other nodes", &err);
		if (revision >= 0 && store_watch(store, revision, &watch, &err) != -ECANCELED)
			note(&member->notes, LOG_DEBUG, "reloading the table: %s", err.message);
	} while (gateway_sleep(store->gateway, RETRY_MS));
	return NULL;
}

static int share_residents(struct member *member)
{
	struct ip *local;
	size_t count = 0;

	pthread_mutex_lock(&member->lock);
	list_for_each(struct resident, resident, &member->residents, link)
		count += ARRAY_SIZE(resident->addresses);
	local = calloc(count + 1, sizeof(*local));
	count = 0;
	list_for_each(struct resident, resident, &member->residents, link)
		for (size_t i = 0; local && i < ARRAY_SIZE(resident->addresses); i++)
			local[count++] = resident->addresses[i];
	pthread_mutex_unlock(&member->lock);
	if (!local)
		return -ENOMEM;
	table_set_local(member->table, local, count);
	return 0;
}

/* Returns how long to wait for the next turn, or a negative errno. */
static int write_turn(struct member *member, struct b4ns_error *err)
{
	if (atomic_exchange(&member->evicted, false))
		registry_doubt(member->registry);
	if (atomic_exchange(&member->changed, false) &&
	    (share_residents(member) < 0 || registry_scan(member->registry, member->ctx) < 0)) {
		member->changed = true;
		return fail(err, -ENOMEM, "out of memory");
	}
	if (table_flush(member->table) < 0)
		return fail(err, -ENOMEM, "out of memory");
	return registry_sync(member->registry, err);
}

static void *write_loop(void *userdata)
{
	struct member *member = userdata;
	struct gateway *gateway = member->writer.store.gateway;
	unsigned int failures = 0;
	struct b4ns_error err;
	int r;

	do {
		r = write_turn(member, &err);
		report(member, &member->writer, r, "register this node", &err);
		/* The watch may be on a member that hung, or on a connection that backs off. */
		if (r >= 0 && failures != gateway_failures(gateway)) {
			failures = gateway_failures(gateway);
			gateway_interrupt(member->reader.store.gateway);
		}
	} while (gateway_sleep(gateway, r < 0 ? RETRY_MS : r));
	return NULL;
}

struct membership {
	struct ip node;
	unsigned long ttl, pod_port;
};

static int parse_options(const struct cluster_options *options, struct membership *ret,
			 struct b4ns_error *err)
{
	struct b4ns_error why;

	*ret = (struct membership){ .ttl = TTL_DEFAULT };
	if (layout_parse_ip(options->node_address, &ret->node, &why) < 0)
		return fail(err, -EINVAL, "--node-address: %s", why.message);
	if (options->ttl &&
	    (!text_to_number(options->ttl, TTL_MAX, &ret->ttl) || ret->ttl < TTL_MIN))
		return fail(err, -EINVAL, "--etcd-ttl: '%s' is not from %d to %d seconds",
			    options->ttl, TTL_MIN, TTL_MAX);
	if (options->pod_port && !text_to_number(options->pod_port, UINT16_MAX, &ret->pod_port))
		return fail(err, -EINVAL, "--pod-port: '%s' is not a port", options->pod_port);
	if (options->pod_port && !ip_is_v4(&ret->node))
		return fail(err, -EINVAL, "--pod-port needs an IPv4 --node-address");
	return 0;
}

int member_check(const struct cluster_options *options, struct b4ns_error *err)
{
	scoped_store store = { 0 };
	struct membership own;

	return parse_options(options, &own, err) ?: store_open(&store, options, err);
}

static int reserve_redirects(struct table *table, const struct cluster_options *options)
{
	for (size_t i = 0; i < options->n_redirects; i++) {
		const char *redirect = options->redirects[i];
		scoped_string text = strndup(redirect, strcspn(redirect, "="));
		struct endpoint dialled;

		if (!text || (layout_parse_endpoint(text, &dialled, NULL) == 0 &&
			      table_reserve(table, &dialled) < 0))
			return -ENOMEM;
	}
	return 0;
}

static int start_task(struct member *member, struct task *task, void *(*loop)(void *),
		      struct b4ns_error *err)
{
	int r = thread_start(&task->thread, loop, member);

	task->started = r == 0;
	return r ? fail(err, r, "cannot start a thread for etcd: %s", strerror(-r)) : 0;
}

static void wait_for_first_table(struct member *member)
{
	int64_t ms = now_ms() + FIRST_TABLE_MS;
	struct timespec deadline = { ms / 1000, ms % 1000 * 1000000 };

	pthread_mutex_lock(&member->lock);
	while (!member->tried && pthread_cond_clockwait(&member->tried_cond, &member->lock,
							CLOCK_MONOTONIC, &deadline) == 0)
		;
	pthread_mutex_unlock(&member->lock);
}

static int set_up(struct member *member, const struct cluster_options *options,
		  struct b4ns_error *err)
{
	struct membership own;
	struct b4ns_error why;
	int r = parse_options(options, &own, err);

	r = r ?: store_open(&member->reader.store, options, err);
	r = r ?: store_open(&member->writer.store, options, err);
	if (r < 0)
		return r;
	/* Without the port, pods lose only speed. */
	if (ip_is_v4(&own.node) &&
	    b4ns_pods_listen(member->ctx, options->node_address, own.pod_port, &why) < 0)
		note(&member->notes, LOG_WARNING, "%s", why.message);
	member->table = table_new(member->ctx, &own.node, &member->notes);
	member->registry = registry_new(&member->writer.store, &own.node, own.ttl, &member->notes);
	if (!member->table || !member->registry || reserve_redirects(member->table, options) < 0)
		return fail(err, -ENOMEM, "out of memory");
	return start_task(member, &member->writer, write_loop, err)
		       ?: start_task(member, &member->reader, read_loop, err);
}

int member_start(const struct cluster_options *options, struct b4ns_ctx *ctx, b4ns_log_fn log,
		 void *userdata, struct member **ret, struct b4ns_error *err)
{
	struct member *member = malloc(sizeof(*member));
	int r;

	if (!member)
		return fail(err, -ENOMEM, "out of memory");
	*member = (struct member){
		.ctx = ctx,
		.notes = { log, userdata, PTHREAD_MUTEX_INITIALIZER },
		.changed = true,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.tried_cond = PTHREAD_COND_INITIALIZER,
	};
	list_init(&member->residents);
	r = set_up(member, options, err);
	if (r < 0) {
		member_stop(member);
		return r;
	}
	wait_for_first_table(member);
	*ret = member;
	return 0;
}

static struct resident *find_resident(struct member *member, struct b4ns_container *container)
{
	list_for_each(struct resident, resident, &member->residents, link)
		if (resident->container == container)
			return resident;
	return NULL;
}

static struct ip container_address(struct b4ns_container *container, int family)
{
	struct sockaddr_storage address;

	if (b4ns_container_get_address(container, family, &address) < 0)
		return ip_any(AF_INET6);
	return endpoint_from_sockaddr((struct sockaddr *)&address).ip;
}

static void remember_resident(struct member *member, struct b4ns_container *container)
{
	struct ip ipv4 = container_address(container, AF_INET);
	struct ip ipv6 = container_address(container, AF_INET6);
	struct resident *resident;

	pthread_mutex_lock(&member->lock);
	resident = find_resident(member, container);
	if (!resident && (resident = malloc(sizeof(*resident)))) {
		resident->container = container;
		list_prepend(&member->residents, &resident->link);
	}
	if (resident) {
		resident->addresses[0] = ipv4;
		resident->addresses[1] = ipv6;
	}
	pthread_mutex_unlock(&member->lock);
}

void member_changed(struct member *member, struct b4ns_container *container)
{
	if (container)
		remember_resident(member, container);
	member->changed = true;
	gateway_interrupt(member->writer.store.gateway);
}

void member_forget(struct member *member, struct b4ns_container *container)
{
	struct resident *resident;

	pthread_mutex_lock(&member->lock);
	resident = find_resident(member, container);
	if (resident)
		list_remove(&resident->link);
	pthread_mutex_unlock(&member->lock);
	free(resident);
}

static void stop_task(struct task *task)
{
	if (!task->started)
		return;
	gateway_cancel(task->store.gateway);
	pthread_join(task->thread, NULL);
}

void member_stop(struct member *member)
{
	stop_task(&member->reader);
	stop_task(&member->writer);
	registry_free(member->registry);
	table_free(member->table);
	store_close(&member->reader.store);
	store_close(&member->writer.store);
	list_for_each(struct resident, resident, &member->residents, link)
		free(resident);
	free(member);
}
