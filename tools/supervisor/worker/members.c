/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "members.h"

#include "ports.h"
#include "trail.h"

struct member *member_find(struct served *served, uint64_t key)
{
	if (served)
		list_for_each(struct member, member, &served->members, link)
			if (member->saved.key == key)
				return member;
	return NULL;
}

struct member *member_of_listener(struct served *served, const struct saved_fd *listener)
{
	if (served)
		list_for_each(struct member, member, &served->members, link)
			if (member->description &&
			    member_tag(&member->saved) == member_tag(listener))
				return member;
	return NULL;
}

struct served *members_find_name(struct worker *worker, const char *id)
{
	uint64_t id_hash = hash_text(id);

	list_for_each(struct served, served, &worker->containers, link)
		if (served->container && member_find(served, netns_key(served->owner, id_hash)))
			return served;
	return NULL;
}

bool members_have_name(const struct served *served)
{
	list_for_each(struct member, member, &served->members, link)
		if (!member->description)
			return true;
	return false;
}

struct member *member_add(struct served *served, const struct saved_fd *saved,
			  struct json_object *description)
{
	struct member *member = member_find(served, saved->key);

	if (member || !(member = malloc(sizeof(*member))))
		return member;
	*member = (struct member){ .saved = *saved,
				   .description = json_object_get(description),
				   .is_new = served->worker->has_started };
	list_append(&served->members, &member->link);
	if (description && saved->pid)
		trail_leave(saved->pid, json_member_string(description, "id"),
			    json_member_string(description, "name"));
	return member;
}

int member_publish(struct served *served, struct member *member, struct b4ns_error *err)
{
	struct json_object *annotations =
		json_object_object_get(member->description, "annotations");
	scoped_settings settings = { 0 };
	int r;

	/* Those of the first member came with the container, and the user may have changed them. */
	if (member->has_published ||
	    json_object_equal(annotations,
			      json_object_object_get(served->description, "annotations")))
		return 0;
	r = settings_parse(&settings, annotations, err);
	if (r == 0 && settings.publish) {
		r = b4ns_publish_ensure(served->worker->ctx, served->container, settings.publish,
					err);
		ports_report(served->worker);
		if (r < 0)
			error_format(err, "annotation " ANNOTATION ".publish: %s", err->message);
	}
	member->has_published = r == 0;
	return r;
}

void member_free(struct member *member, bool has_ended)
{
	if (has_ended && member->description && member->saved.pid)
		trail_remove(member->saved.pid);
	list_remove(&member->link);
	json_object_put(member->description);
	free(member);
}
