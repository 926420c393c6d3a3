/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pods/directory.h"

#include "base/text.h"

#define PODS_MAX 1000000
#define PAUSE_MIN (100 * MSEC)
#define PAUSE_MAX (30 * SEC)

struct node {
	struct map_link link;
	struct endpoint at;
	size_t n_pods;
	int64_t pause, paused_until;
};

struct entry {
	struct map_link link;
	struct ip pod;
	struct contact contact;
	struct node *node;
};

void directory_init(struct pod_directory *directory)
{
	pthread_mutex_init(&directory->lock, NULL);
	directory->pods = MAP_OF(struct entry, link, pod);
	directory->nodes = MAP_OF(struct node, link, at);
}

void directory_clear(struct pod_directory *directory)
{
	map_clear(&directory->pods, free);
	map_clear(&directory->nodes, free);
	pthread_mutex_destroy(&directory->lock);
}

static struct node *node_get(struct pod_directory *directory, const struct endpoint *at)
{
	struct node *node = map_find(&directory->nodes, at);

	if (!node && (node = calloc(1, sizeof(*node)))) {
		node->at = *at;
		if (map_add(&directory->nodes, node) < 0) {
			free(node);
			return NULL;
		}
	}
	if (node)
		node->n_pods++;
	return node;
}

static void entry_free(struct pod_directory *directory, struct entry *entry)
{
	if (entry->node && --entry->node->n_pods == 0) {
		map_remove(&directory->nodes, entry->node);
		free(entry->node);
	}
	free(entry);
}

static int add(struct pod_directory *directory, const struct ip *pod, const struct contact *contact)
{
	struct entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return -ENOMEM;
	*entry = (struct entry){ .pod = *pod, *contact, node_get(directory, &contact->at) };
	if (entry->node && map_add(&directory->pods, entry) == 0)
		return 0;
	entry_free(directory, entry);
	return -ENOMEM;
}

static int store(struct pod_directory *directory, const struct ip *pod,
		 const struct contact *contact, struct b4ns_error *err)
{
	scoped_lock(&directory->lock);
	struct entry *old = map_find(&directory->pods, pod);

	if (contact && !old && directory->pods.count >= PODS_MAX)
		return error_set(err, -E2BIG, "there are more than %d pods", PODS_MAX);
	if (contact && add(directory, pod, contact) < 0)
		return error_from_code(err, -ENOMEM);
	if (old) {
		map_remove(&directory->pods, old);
		entry_free(directory, old);
	}
	directory->in_use = directory->pods.count > 0;
	return 0;
}

int directory_set(struct pod_directory *directory, const char *pod, const char *contact,
		  struct b4ns_error *err)
{
	struct contact parsed;
	struct ip ip;
	int r;

	if (!pod || !ip_parse(pod, &ip) || !ip_is_v4(&ip) || !ip_is_routable(&ip))
		return error_set(err, -EINVAL, "the pod '%.80s' is not a routable IPv4 address",
				 pod ?: "");
	r = contact ? contact_parse(contact, &parsed, err) : 0;
	return r < 0 || !directory ? r : store(directory, &ip, contact ? &parsed : NULL, err);
}

int directory_find(struct pod_directory *directory, const struct ip *pod, struct contact *ret)
{
	if (directory->in_use) {
		scoped_lock(&directory->lock);
		const struct entry *entry = map_find(&directory->pods, pod);

		if (entry) {
			*ret = entry->contact;
			return entry->node->paused_until > time_now() ? -EAGAIN : 0;
		}
	}
	return -ENOENT;
}

void directory_note(struct pod_directory *directory, const struct endpoint *at, bool answered)
{
	scoped_lock(&directory->lock);
	struct node *node = map_find(&directory->nodes, at);
	int64_t now = time_now();

	/* Tries that were under way together count as one. */
	if (!node || (!answered && node->paused_until > now))
		return;
	node->pause = answered ? 0 : MIN(MAX(2 * node->pause, PAUSE_MIN), PAUSE_MAX);
	node->paused_until = now + node->pause;
}
