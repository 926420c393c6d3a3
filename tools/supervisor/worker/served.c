/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "served.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "log.h"
#include "ports.h"

struct served *served_find(struct worker *worker, uint64_t owner)
{
	struct served *served;

	TAILQ_FOREACH(served, &worker->containers, link)
		if (served->owner == owner)
			break;
	return served;
}

struct served *served_new(struct worker *worker, uint64_t owner, struct json_object *description)
{
	const char *id = json_member_string(description, "id");
	struct served *served = id ? calloc(1, sizeof(*served)) : NULL;

	if (!served)
		return NULL;
	served->worker = worker;
	served->owner = owner;
	served->log = -1;
	served->id = id;
	served->description = json_object_get(description);
	short_name(id, served->name);
	TAILQ_INSERT_TAIL(&worker->containers, served, link);
	return served;
}

void served_load(struct worker *worker, uint64_t owner, int description_fd)
{
	scoped_json description = NULL;

	if (lseek(description_fd, 0, SEEK_SET) == 0 &&
	    json_read_fd(description_fd, "description", &description, NULL) == 0)
		served_new(worker, owner, description);
}

static void on_log(void *userdata, int priority, const char *message)
{
	dprintf(((struct served *)userdata)->log, "%s\n", message);
}

void served_copy_log(struct served *served, int fd)
{
	served->log = fd;
	if (served->container && fd >= 0)
		b4ns_container_set_log(served->container,
				       served->worker->options->debug ? LOG_DEBUG : LOG_INFO,
				       on_log, served);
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
	if (!with_ports) {
		free(settings.publish);
		settings.publish = NULL;
	}
	r = settings_new_container(&settings, worker->ctx, served->name, &served->container, err);
	served_copy_log(served, served->log);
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
	served->container = NULL;
	served->has_thread = served->had_listener = false;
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
	TAILQ_REMOVE(&served->worker->containers, served, link);
	json_object_put(served->description);
	fd_drop(&served->log);
	free(served);
}

static int add_listener(struct served *served, const struct saved_fd *saved, int fd,
			struct b4ns_error *err)
{
	int r = served->container ? 0 : served_open(served, err);

	if (r < 0)
		return r;
	r = served->has_thread ? 0 : thread_start(&served->thread, serve, served);
	served->has_thread = r == 0;
	if (r == 0)
		r = b4ns_container_add_listener(served->container, fd, saved->pid,
						(unsigned int)saved->detail);
	if (r < 0)
		return fail(err, r, "cannot serve a listener: %s",
			    r == -E2BIG ? "too many exec sessions" : strerror(-r));
	log_debug("%s: serving a listener", served->name);
	served->had_listener = served->has_run = true;
	served->warned = false;
	return 0;
}

void served_add_listener(struct worker *worker, struct served *served, const struct saved_fd *saved,
			 int fd)
{
	struct b4ns_error err = { "out of descriptors" };
	int r = served && fd >= 0 ? add_listener(served, saved, fd, &err) : -EMFILE;

	if (served && r == -ESHUTDOWN) {
		served_close(served);
		r = add_listener(served, saved, fd, &err);
	}
	if (r == 0)
		return;
	if (served && !served->has_run && !served->container && !is_shortage(r)) {
		log_error("refused container %s: %s", served->name, err.message);
		worker_report(worker, VERB_REFUSE, saved, -1);
		return;
	}
	if (served && !served->warned)
		log_warning("%s: on the slow path for now: %s", served->name, err.message);
	if (served)
		served->warned = true;
	worker_report(worker, VERB_DEFER, saved, -1);
}

void served_end(struct served *served)
{
	served->ended = true;
	if (served->had_listener) {
		ports_release(served->worker, served->container);
		return;
	}
	if (served->container)
		served_close(served);
	served_free(served);
	malloc_trim(0);
}

void served_reap(struct worker *worker)
{
	for (struct served *served = TAILQ_FIRST(&worker->containers), *next; served;
	     served = next) {
		next = TAILQ_NEXT(served, link);
		if (!served->thread_done)
			continue;
		served_close(served);
		if (served->ended)
			served_end(served);
	}
}

void served_free_all(struct worker *worker)
{
	struct served *served;
	struct served *next;

	TAILQ_FOREACH(served, &worker->containers, link)
		if (served->has_thread)
			b4ns_container_stop(served->container);
	for (served = TAILQ_FIRST(&worker->containers); served; served = next) {
		next = TAILQ_NEXT(served, link);
		free_container(served);
		served_free(served);
	}
}
