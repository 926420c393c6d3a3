/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "served.h"

#include <malloc.h>
#include <string.h>

#include "log.h"
#include "logs.h"
#include "members.h"
#include "ports.h"

struct served *served_find(struct worker *worker, uint64_t owner)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (served->owner == owner)
			return served;
	return NULL;
}

struct served *served_new(struct worker *worker, uint64_t owner, struct json_object *description)
{
	const char *id = json_member_string(description, "id");
	struct served *served = id ? calloc(1, sizeof(*served)) : NULL;

	if (!served)
		return NULL;
	served->worker = worker;
	served->owner = owner;
	served->log = served->follower = -1;
	list_init(&served->members);
	served->id = id;
	served->description = json_object_get(description);
	short_name(json_member_string(description, "name") ?: id, served->name);
	list_append(&worker->containers, &served->link);
	return served;
}

void served_load(struct worker *worker, struct served *served, const struct saved_fd *saved, int fd)
{
	scoped_json file = NULL;

	if (lseek(fd, 0, SEEK_SET) < 0 || json_read_fd(fd, "description", &file, NULL) < 0)
		return;
	if (saved->kind == SAVED_CONTAINER && !served &&
	    (served = served_new(worker, saved->owner, file)))
		served->pid = saved->pid;
	else if (saved->kind == SAVED_MEMBER && served)
		member_add(served, saved, file);
	else if (saved->kind == SAVED_LEFT_PORTS && served && !served->left_ports)
		served->left_ports = json_object_get(file);
}

static int create(struct served *served, bool with_ports, struct b4ns_error *err)
{
	struct worker *worker = served->worker;
	scoped_settings settings = { 0 };
	int r = settings_copy(&settings, &worker->options->defaults);

	if (r < 0)
		return fail(err, r, "out of memory");
	r = settings_parse(&settings, json_object_object_get(served->description, "annotations"),
			   err);
	if (r < 0)
		return r;
	if (json_object_object_get(served->description, "request"))
		settings.any = false;
	served->opted_out = settings.disabled;
	if (!with_ports) {
		free(settings.publish);
		settings.publish = NULL;
	}
	r = settings_new_container(&settings, worker->ctx, served->name, &served->container, err);
	logs_attach(served);
	return r;
}

static void report_journal(struct served *served)
{
	struct saved_fd journal = {
		.kind = SAVED_JOURNAL,
		.key = journal_key(served->owner),
		.owner = served->owner,
	};

	if (served->container)
		worker_report(served->worker, VERB_ADD, &journal,
			      b4ns_container_get_journal(served->container));
	else
		worker_report(served->worker, VERB_DROP, &journal, -1);
}

int served_open(struct served *served, struct b4ns_error *err)
{
	int r = create(served, true, err);

	if (r < 0)
		return r;
	ports_report(served->worker);
	report_journal(served);
	return 0;
}

void served_resume(struct served *served, int journal)
{
	struct b4ns_error err;

	served->has_run = true;
	if (create(served, false, &err) < 0) {
		log_warning("%s: cannot take it over: %s", served->name, err.message);
	} else if (b4ns_container_resume(served->container, journal) < 0) {
		log_warning("%s: cannot read its journal, so calls that were under way may hang",
			    served->name);
		report_journal(served);
	}
}

static void *serve(void *argument)
{
	struct served *served = argument;

	/* An error is a shortage, which passes. */
	while (b4ns_container_run(served->container) < 0)
		usleep(10000);
	served->thread_done = true;
	loop_wake(&served->worker->loop);
	return NULL;
}

static void free_container(struct served *served)
{
	if (served->has_thread) {
		b4ns_container_stop(served->container);
		pthread_join(served->thread, NULL);
	}
	if (served->container)
		cluster_forget(served->worker->cluster, served->container);
	b4ns_container_free(served->container);
	cluster_changed(served->worker->cluster, NULL);
	served->container = NULL;
	served->has_thread = served->will_end = false;
	served->thread_done = false;
}

static void served_close(struct served *served)
{
	log_debug("%s: ended", served->name);
	free_container(served);
	report_journal(served);
	ports_report(served->worker);
}

static void served_free(struct served *served)
{
	list_remove(&served->link);
	list_for_each(struct member, member, &served->members, link)
		member_free(member, false);
	json_object_put(served->description);
	json_object_put(served->left_ports);
	logs_close(served);
	free(served);
}

/* Gives the library a listener, or a namespace to hold. */
static int add_once(struct served *served, const struct saved_fd *saved, int fd,
		    struct b4ns_error *err)
{
	struct member *member =
		saved->kind == SAVED_LISTENER ? member_of_listener(served, saved) : NULL;
	int r = served->container ? 0 : served_open(served, err);

	if (r < 0)
		return r;
	r = member ? member_publish(served, member, err) : 0;
	/* One that runs already is better served without those ports than not at all. */
	if (r < 0 && (member->is_new || is_shortage(r)))
		return r;
	if (r < 0)
		log_warning("%s: %s", member->saved.text, err->message);
	r = served->has_thread ? 0 : thread_start(&served->thread, serve, served);
	served->has_thread = r == 0;
	if (r == 0 && saved->kind == SAVED_NETNS)
		r = b4ns_container_hold(served->container, fd);
	else if (r == 0)
		r = b4ns_container_add_listener(served->container, fd, saved->pid,
						(unsigned int)saved->detail);
	if (r < 0)
		return fail(err, r, "cannot serve it: %s",
			    r == -E2BIG ? "too many exec sessions" : strerror(-r));
	if (member)
		member->is_new = false;
	served->will_end = served->has_run = true;
	served->warned = false;
	served->refusal.message[0] = '\0';
	return 0;
}

static int add(struct served *served, const struct saved_fd *saved, int fd, struct b4ns_error *err)
{
	int r = served && fd >= 0 ? add_once(served, saved, fd, err) : -EMFILE;

	/* The library saw the last listener go before the keeper did. */
	if (served && r == -ESHUTDOWN) {
		served_close(served);
		r = add_once(served, saved, fd, err);
	}
	return r;
}

void served_add_listener(struct worker *worker, struct served *served, const struct saved_fd *saved,
			 int fd)
{
	const struct member *member = member_of_listener(served, saved);
	bool is_new = served && (!served->has_run || (member && member->is_new));
	struct b4ns_error err = { "out of descriptors or memory" };
	/* Its member comes again after a shortage.  One that systemd has lost never will. */
	bool lacks_member = served && !member && member_tag(saved) && !served->warned;
	int r = lacks_member ? -ENOMEM : add(served, saved, fd, &err);

	if (r == 0) {
		log_debug("%s: serving a listener", served->name);
		return;
	}
	if (is_new && !is_shortage(r) && r != -E2BIG) {
		log_error("refused container %s: %s", member ? member->saved.text : served->name,
			  err.message);
		served->refusal = err;
		worker_report(worker, VERB_REFUSE, saved, -1);
		return;
	}
	if (served && !served->warned)
		log_warning("%s: on the slow path for now: %s", served->name, err.message);
	if (served)
		served->warned = true;
	worker_report(worker, VERB_DEFER, saved, -1);
}

void served_add_netns(struct worker *worker, struct served *served, const struct saved_fd *saved,
		      int fd)
{
	struct b4ns_error err = { "out of descriptors or memory" };
	int r = add(served, saved, fd, &err);

	if (r == 0 && member_add(served, saved, NULL))
		return;
	if (served && !served->warned)
		log_error("%s: cannot serve its ports: %s", served->name, err.message);
	if (served) {
		served->refusal = err;
		served->warned = true;
	}
	worker_report(worker, r == 0 || is_shortage(r) ? VERB_DEFER : VERB_DROP, saved, -1);
}

void served_remove_member(struct served *served, struct member *member)
{
	bool was_name = !member->description;

	member_free(member, true);
	served->refusal.message[0] = '\0';
	if (!was_name || !served->container)
		return;
	ports_release(served->worker, served->container);
	ports_forget_left(served, NULL);
	if (!members_have_name(served))
		b4ns_container_hold(served->container, -1);
}

void served_end(struct served *served)
{
	served->ended = true;
	list_for_each(struct member, member, &served->members, link)
		member_free(member, true);
	if (served->will_end) {
		ports_release(served->worker, served->container);
		b4ns_container_hold(served->container, -1);
		return;
	}
	if (served->container)
		served_close(served);
	served_free(served);
	malloc_trim(0);
}

void served_reap(struct worker *worker)
{
	list_for_each(struct served, served, &worker->containers, link) {
		if (!served->thread_done)
			continue;
		served_close(served);
		if (served->ended)
			served_end(served);
	}
}

void served_free_all(struct worker *worker)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (served->has_thread)
			b4ns_container_stop(served->container);
	list_for_each(struct served, served, &worker->containers, link) {
		free_container(served);
		served_free(served);
	}
}
