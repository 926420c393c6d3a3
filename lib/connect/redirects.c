/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "connect/redirects.h"

#include <strings.h>

#include "base/text.h"

#define ENTRIES_MAX 1000000
#define TARGETS_MAX 256
#define SKIP_TIME (5 * SEC)

struct target {
	struct endpoint to;
	char *path;
	int64_t skip_until;
};

struct entry {
	struct map_link link;
	struct endpoint from;
	uint64_t serial;
	size_t next, count;
	struct target targets[];
};

static void entry_free(void *pointer)
{
	struct entry *entry = pointer;

	for (size_t i = 0; entry && i < entry->count; i++)
		free(entry->targets[i].path);
	free(entry);
}

void redirect_table_init(struct redirect_table *table)
{
	pthread_mutex_init(&table->lock, NULL);
	table->entries = MAP_OF(struct entry, link, from);
}

void redirect_table_clear(struct redirect_table *table)
{
	map_clear(&table->entries, entry_free);
	pthread_mutex_destroy(&table->lock);
}

static int parse_from(const char *text, struct endpoint *ret, struct b4ns_error *err)
{
	if (!text || !endpoint_parse(text, ret))
		return error_set(err, -EINVAL, "redirect: '%.80s' is not ADDRESS:PORT", text ?: "");
	if (!ip_is_routable(&ret->ip) && !ip_is_link_local(&ret->ip))
		return error_set(err, -EINVAL,
				 "redirect: '%.80s' is a loopback, wildcard or multicast address",
				 text);
	return 0;
}

static int parse_target(char *text, unsigned int flags, struct target *ret, struct b4ns_error *err)
{
	bool is_unix = strncasecmp(text, "unix:", 5) == 0;

	if (is_unix) {
		const char *path = text_trim(text + 5);

		if (*path != '/' || strlen(path) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
			return error_set(
				err, -EINVAL,
				"redirect target '%.120s' needs an absolute path of at most 107 bytes",
				text);
		ret->path = strdup(path);
		if (!ret->path)
			return error_from_code(err, -ENOMEM);
	} else if (!endpoint_parse(text, &ret->to)) {
		return error_set(err, -EINVAL,
				 "redirect target '%.80s' is not ADDRESS:PORT or unix:PATH", text);
	} else if (!ip_is_routable(&ret->to.ip) && !ip_is_loopback(&ret->to.ip)) {
		return error_set(
			err, -EINVAL,
			"redirect target '%.80s' is a link-local, wildcard or multicast address",
			text);
	}
	if ((is_unix || ip_is_loopback(&ret->to.ip)) && !(flags & B4NS_REDIRECT_GRAFT))
		return error_set(
			err, -EPERM,
			"redirect target '%.80s' is private to the host (loopback or Unix socket)",
			text);
	return 0;
}

static int parse_targets(const char *text, unsigned int flags, struct entry **ret,
			 struct b4ns_error *err)
{
	scoped_free char *copy = NULL;
	size_t count = 1;
	char *rest, *word;
	int r = 0;

	for (const char *at = text; (at = strchr(at, ',')); at++)
		count++;
	if (count > TARGETS_MAX)
		return error_set(err, -E2BIG, "a redirect has more than %d targets", TARGETS_MAX);
	rest = copy = strdup(text);
	*ret = calloc(1, sizeof(**ret) + count * sizeof(struct target));
	if (!copy || !*ret)
		return error_from_code(err, -ENOMEM);
	while (r == 0 && (word = strsep(&rest, ",")))
		r = parse_target(text_trim(word), flags, &(*ret)->targets[(*ret)->count++], err);
	return r;
}

/* Leaves in *@entry what is to be freed. */
static int store(struct redirect_table *table, struct entry **entry, struct b4ns_error *err)
{
	struct entry *old, *new = *entry;
	scoped_lock(&table->lock);

	old = map_find(&table->entries, &new->from);
	if (!old && table->entries.count >= ENTRIES_MAX)
		return error_set(err, -E2BIG, "the redirect table is full, at %d entries",
				 ENTRIES_MAX);
	if (map_add(&table->entries, new) < 0)
		return error_from_code(err, -ENOMEM);
	if (old) {
		map_remove(&table->entries, old);
		new->serial = old->serial + 1;
		new->next = old->next;
	}
	table->in_use = true;
	*entry = old;
	return 0;
}

int redirect_set(struct redirect_table *table, const char *from, const char *targets,
		 unsigned int flags, struct b4ns_error *err)
{
	struct entry *entry = NULL;
	struct endpoint key;
	int r;

	if (flags & ~B4NS_REDIRECT_GRAFT)
		return error_from_code(err, -EINVAL);
	r = parse_from(from, &key, err) ?: parse_targets(targets ?: "", flags, &entry, err);
	if (r == 0 && table && entry) {
		entry->from = key;
		r = store(table, &entry, err);
	}
	entry_free(entry);
	return r;
}

static bool remove_entry(struct redirect_table *table, const struct endpoint *key)
{
	struct entry *entry;
	scoped_lock(&table->lock);

	entry = map_find(&table->entries, key);
	if (!entry)
		return false;
	map_remove(&table->entries, entry);
	table->in_use = table->entries.count > 0;
	entry_free(entry);
	return true;
}

int redirect_remove(struct redirect_table *table, const char *from, struct b4ns_error *err)
{
	struct endpoint key;
	int r = parse_from(from, &key, err);

	if (r < 0 || !table || remove_entry(table, &key))
		return r;
	return error_set(err, -ENOENT, "there is no redirect for %.80s", from);
}

bool redirect_exists(struct redirect_table *table, const struct endpoint *from)
{
	bool found = false;

	if (table->in_use) {
		scoped_lock(&table->lock);
		found = map_find(&table->entries, from);
	}
	return found;
}

/* If all have failed of late, they are tried in turn all the same. */
static const struct target *take_turn(struct entry *entry, struct pick_step *step)
{
	size_t index = entry->next;
	int64_t now = time_now();

	for (size_t i = 0;
	     entry->targets[index % entry->count].skip_until > now && i < entry->count; i++)
		index++;
	entry->next = index % entry->count + 1;
	*step = (struct pick_step){ entry->from, entry->serial, index % entry->count };
	return &entry->targets[step->index];
}

bool redirect_pick(struct redirect_table *table, const struct endpoint *from, struct pick *ret)
{
	const struct target *target = NULL;
	struct entry *entry;
	scoped_lock(&table->lock);

	*ret = (struct pick){ .to = *from };
	for (size_t i = 0;
	     i < ARRAY_SIZE(ret->steps) && (entry = map_find(&table->entries, &ret->to)); i++) {
		target = take_turn(entry, &ret->steps[i]);
		ret->to = target->to;
		ret->choices = MAX(ret->choices, entry->count);
		if (endpoint_equal(&target->to, from))
			break;
	}
	if (!target)
		return false;
	ret->graft = target->path || ip_is_loopback(&target->to.ip);
	if (target->path) {
		ret->path.sun_family = AF_UNIX;
		memcpy(ret->path.sun_path, target->path, strlen(target->path));
	}
	return true;
}

void redirect_blame(struct redirect_table *table, const struct pick *pick)
{
	scoped_lock(&table->lock);

	for (size_t i = 0; i < ARRAY_SIZE(pick->steps); i++) {
		const struct pick_step *step = &pick->steps[i];
		struct entry *entry = map_find(&table->entries, &step->from);

		if (entry && entry->serial == step->entry && step->index < entry->count)
			entry->targets[step->index].skip_until = time_now() + SKIP_TIME;
	}
}
