/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "worker.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "control.h"
#include "log.h"
#include "members.h"
#include "ports.h"
#include "served.h"
#include "startup.h"

void worker_report(struct worker *worker, enum verb verb, const struct saved_fd *saved, int fd)
{
	while (is_shortage(message_send(worker->args->reports, verb, saved, fd)))
		usleep(1000);
}

void worker_sync(struct worker *worker)
{
	char answer;

	worker_report(worker, VERB_SYNC, NULL, -1);
	TEMP_FAILURE_RETRY(recv(worker->args->reports, &answer, 1, 0));
}

static void on_change(void *userdata, struct b4ns_container *container)
{
	struct worker *worker = userdata;

	cluster_changed(worker->cluster, container);
	loop_wake(&worker->loop);
}

static void on_woken(struct loop *loop)
{
	struct worker *worker = container_of(loop, struct worker, loop);

	served_reap(worker);
	ports_report(worker);
	/* Reading a new container's network leaves holes in the heap. */
	malloc_trim(0);
}

static int check_defaults(struct worker *worker, struct b4ns_error *err)
{
	struct b4ns_container *trial;
	int r = settings_new_container(&worker->options->defaults, worker->ctx, "options", &trial,
				       err);

	if (r == 0)
		b4ns_container_free(trial);
	return r;
}

static int claim_shared_ports(struct worker *worker, struct b4ns_error *err)
{
	const char *publish = worker->options->publish;
	struct saved_fd mark = {
		.kind = SAVED_JOURNAL,
		.key = journal_key(OWNER_SUPERVISOR),
		.detail = hash_text(publish ? publish : ""),
	};
	scoped_fd empty = -1;
	int r;

	if (!publish && !worker->args->is_first)
		return 0;
	r = publish ? b4ns_publish_add(worker->ctx, NULL, publish, err) : 0;
	if (r < 0)
		return r;
	ports_report(worker);
	empty = memfd_create("shared-ports", MFD_CLOEXEC);
	worker_report(worker, VERB_ADD, &mark, empty);
	return 0;
}

static int start(struct worker *worker, struct b4ns_error *err)
{
	const struct options *options = worker->options;
	int r = worker->args->is_first ? check_defaults(worker, err) : 0;

	for (size_t i = 0; r == 0 && i < options->cluster.n_redirects; i++)
		r = apply_redirect(worker->ctx, options->redirects[i], err);
	if (r == 0 && !worker->has_shared_ports)
		r = claim_shared_ports(worker, err);
	if (r == 0 && options->front) {
		r = options->front->start(worker, worker->args->front, err);
		worker->has_front = r == 0;
	}
	if (r < 0)
		return r;
	ports_report(worker);
	control_open(worker, worker->args->control);
	worker->has_started = true;
	log_show_time();
	worker_report(worker, VERB_READY, NULL, -1);
	return 0;
}

static void take_saved(struct worker *worker, const struct saved_fd *saved, int fd)
{
	struct served *served = served_find(worker, saved->owner);

	switch (saved->kind) {
	case SAVED_ACTIVATED:
		if (b4ns_publish_offer_socket(worker->ctx, fd, B4NS_PORT_ACTIVATED) < 0)
			log_warning("cannot use a socket from the service manager as a port");
		break;
	case SAVED_CONTAINER:
	case SAVED_MEMBER:
	case SAVED_LEFT_PORTS:
		served_load(worker, served, saved, fd);
		break;
	case SAVED_NETNS:
		served_add_netns(worker, served, saved, fd);
		break;
	case SAVED_JOURNAL:
		worker->has_shared_ports |= saved->owner == OWNER_SUPERVISOR;
		if (served)
			served_resume(served, fd);
		break;
	case SAVED_PORT:
		ports_restore(worker, served, saved, fd);
		break;
	case SAVED_SOCKET:
		if (served)
			served->has_socket = true;
		break;
	default:
		served_add_listener(worker, served, saved, fd);
	}
}

static void take_end(struct worker *worker, const struct saved_fd *saved)
{
	struct served *served = served_find(worker, saved->owner);
	struct member *member = member_find(served, saved->key);

	if (member)
		served_remove_member(served, member);
	else if (served && saved->kind == SAVED_CONTAINER)
		served_end(served);
}

static void on_order(struct watch *watch, uint32_t events)
{
	struct worker *worker = container_of(watch, struct worker, orders);
	struct b4ns_error err = { "out of memory" };
	struct message message;
	scoped_fd fd = -1;

	if (message_receive(worker->args->orders, &message, &fd) < 0) {
		worker->stopping = true;
	} else if (message.verb == VERB_ADD) {
		take_saved(worker, &message.saved, fd);
	} else if (message.verb == VERB_END) {
		take_end(worker, &message.saved);
	} else if (message.verb == VERB_ANSWER) {
		control_greet(worker, served_find(worker, message.saved.owner), &fd);
	} else if (message.verb == VERB_FINISH) {
		worker->finishing = true;
		ports_release(worker, NULL);
	} else if (message.verb == VERB_START && start(worker, &err) < 0) {
		log_error("%s", err.message);
		worker->stopping = worker->failed = true;
	}
}

static int set_up(struct worker *worker, struct b4ns_error *err)
{
	struct cluster *cluster = NULL;
	int r = b4ns_ctx_new(&worker->ctx, err);

	if (r < 0)
		return r;
	b4ns_ctx_reserve_descriptors(worker->ctx);
	log_attach(worker->ctx);
	b4ns_ctx_set_change_callback(worker->ctx, on_change, worker);
	r = loop_open(&worker->loop, on_woken)
		    ?: loop_add(&worker->loop, worker->args->orders, EPOLLIN, &worker->orders);
	if (r < 0)
		return fail(err, r, "cannot start the worker: %s", strerror(-r));
	/* Before the containers that we take over, or their pods would not be registered. */
	r = cluster_start(&worker->options->cluster, worker->ctx, log_from_library, NULL, &cluster,
			  err);
	worker->cluster = cluster;
	return r;
}

int worker_main(const struct worker_args *args)
{
	struct worker worker = {
		.args = args,
		.options = args->options,
		.orders = { on_order },
	};
	struct b4ns_error err = { "out of memory" };

	list_init(&worker.containers);
	if (set_up(&worker, &err) < 0) {
		log_error("%s", err.message);
		worker.stopping = worker.failed = true;
	}
	while (!worker.stopping && !(worker.finishing && list_empty(&worker.containers)))
		loop_step(&worker.loop, -1);

	if (worker.has_front)
		worker.options->front->stop(&worker, !args->store_survives);
	json_socket_close(&worker.control);
	served_free_all(&worker);
	cluster_stop(worker.cluster);
	b4ns_ctx_free(worker.ctx);
	return worker.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
