/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The unprivileged process that runs the library, by its public API alone. */
#include <glob.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <syslog.h>

#include "internal.h"

#define TESTER 61000
#define MAX_LOG_LINES 200

struct embedder embedder;

static pthread_t server, receiver;
static int passive_listener = -1;
static atomic_bool answers_first;

static void log_line(void *userdata, int priority, const char *message)
{
	static atomic_int lines;

	assert_null(strchr(message, '\n'));
	if (lines++ < MAX_LOG_LINES)
		fprintf(stderr, "library: %s\n", message);
}

static void *serve(void *unused)
{
	struct pollfd work = { -1, POLLIN };

	if (variant != DISPATCH) {
		assert_int_equal(b4ns_container_run(embedder.container), 1);
		return NULL;
	}
	work.fd = ok(b4ns_container_get_fd(embedder.container));
	do
		ok(poll(&work, 1, -1));
	while (ok(b4ns_container_dispatch(embedder.container)) == 0);
	return NULL;
}

static void *receive(void *unused)
{
	struct pollfd work = { passive_listener, POLLIN };

	while (ok(poll(&work, 1, -1)) && !(work.revents & POLLHUP)) {
		struct seccomp_notif notification = { 0 };

		if (ioctl(work.fd, SECCOMP_IOCTL_NOTIF_RECV, &notification) < 0)
			continue;
		if (atomic_exchange(&answers_first, false))
			ok(ioctl(work.fd, SECCOMP_IOCTL_NOTIF_SEND,
				 &(struct seccomp_notif_resp){ notification.id, .error = -EDOM }));
		assert_int_not_equal(b4ns_container_handle(embedder.container, &notification), 0);
	}
	return NULL;
}

static void answer_first(void *data, int *fd)
{
	answers_first = true;
}

void fail_next_call(void)
{
	call(EMBEDDER, answer_first, NULL, 0, -1);
}

struct adoption {
	pid_t pid;
	unsigned int flags;
};

static void adopt(void *data, int *fd)
{
	const struct adoption *adoption = data;
	struct b4ns_error error;

	if (scenario->prepare)
		scenario->prepare();
	if (b4ns_ctx_new(&embedder.ctx, &error) < 0)
		fail_with("%s", error.message);
	b4ns_ctx_set_log(embedder.ctx, LOG_DEBUG, log_line, NULL);
	ok(b4ns_container_new(embedder.ctx, "test", scenario->container_flags,
			      &embedder.container));
	if (scenario->publish &&
	    b4ns_publish_add(embedder.ctx, embedder.container, scenario->publish, &error) < 0)
		fail_with("%s", error.message);
	if (scenario->set_up)
		scenario->set_up(&embedder);
	ok(b4ns_container_add_listener(embedder.container, *fd, adoption->pid, adoption->flags));

	server = start_thread(serve, NULL);
	if (variant == PASSIVE) {
		passive_listener = ok(dup(*fd));
		receiver = start_thread(receive, NULL);
	}
}

void embedder_adopt(int listener, unsigned int flags)
{
	/* crun does not tell its plugins the pid. */
	struct adoption adoption = { variant == PASSIVE ? 0 : getpid(), flags };

	call(EMBEDDER, adopt, &adoption, sizeof(adoption), listener);
}

static int count_matches(const char *pattern)
{
	glob_t found;
	int count = glob(pattern, GLOB_NOSORT, NULL, &found) ? 0 : (int)found.gl_pathc;

	globfree(&found);
	return count;
}

struct usage own_usage(void)
{
	siginfo_t info;

	return (struct usage){
		.descriptors = count_matches("/proc/self/fd/*"),
		.threads = count_matches("/proc/self/task/*"),
		.children = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0,
	};
}

static void report_usage(void *data, int *fd)
{
	*(struct usage *)data = own_usage();
}

struct usage embedder_usage(void)
{
	struct usage usage = { 0 };

	call(EMBEDDER, report_usage, &usage, sizeof(usage), -1);
	return usage;
}

static void print_counters(void)
{
	for (int path = 0; b4ns_path_name(path); path++) {
		for (int reason = 0; b4ns_reason_name(reason); reason++) {
			uint64_t count = b4ns_container_get_count(embedder.container, path, reason);

			if (count)
				fprintf(stderr, "counter: %s %s %ju\n", b4ns_path_name(path),
					b4ns_reason_name(reason), (uintmax_t)count);
		}
	}
}

static void *note_tid(void *tid)
{
	*(pid_t *)tid = gettid();
	return NULL;
}

/* ThreadSanitizer starts a thread of its own along with the first. */
static struct usage take_baseline(void)
{
	pid_t tid;

	pthread_join(start_thread(note_tid, &tid), NULL);
	eventually(tgkill(getpid(), tid, 0) < 0);
	return own_usage();
}

static void tear_down(struct usage baseline)
{
	fprintf(stderr, "the program has passed; the container should end\n");
	pthread_join(server, NULL);
	if (passive_listener >= 0) {
		pthread_join(receiver, NULL);
		close(passive_listener);
	}
	b4ns_container_free(embedder.container);
	b4ns_ctx_free(embedder.ctx);
	embedder = (struct embedder){ 0 };

	assert_int_equal(own_usage().descriptors, baseline.descriptors);
	assert_int_equal(own_usage().children, 0);
	eventually(own_usage().threads == baseline.threads);
}

void embedder_main(void)
{
	struct usage baseline;
	pid_t holder;
	int code;

	ok(setgroups(0, NULL));
	become_user(TESTER);

	holder = container_start();
	baseline = take_baseline();
	agent_serve(EMBEDDER, pidfd_of(holder));
	code = exit_code_of(holder);
	if (embedder.container)
		print_counters();
	if (code)
		_exit(code);
	if (embedder.container)
		tear_down(baseline);
	/* LeakSanitizer looks now. */
	exit(0);
}

struct query {
	enum b4ns_path path;
	enum b4ns_reason reason;
	uint64_t count;
};

static void read_counter(void *data, int *fd)
{
	struct query *query = data;

	query->count = b4ns_container_get_count(embedder.container, query->path, query->reason);
}

uint64_t counted(enum b4ns_path path, enum b4ns_reason reason)
{
	struct query query = { path, reason };

	call(EMBEDDER, read_counter, &query, sizeof(query), -1);
	return query.count;
}

struct edit {
	typeof(b4ns_publish_add) *fn;
	char spec[256];
	int result;
};

static void edit_map(void *data, int *fd)
{
	struct edit *edit = data;

	edit->result = edit->fn(embedder.ctx, embedder.container, edit->spec, NULL);
}

static int request_edit(typeof(b4ns_publish_add) *fn, const char *spec)
{
	struct edit edit = { fn };

	snprintf(edit.spec, sizeof(edit.spec), "%s", spec);
	call(EMBEDDER, edit_map, &edit, sizeof(edit), -1);
	return edit.result;
}

int publish(const char *spec)
{
	return request_edit(b4ns_publish_add, spec);
}

int unpublish(const char *spec)
{
	return request_edit(b4ns_publish_remove, spec);
}

static int is_shut(void *unused, const struct b4ns_port *port)
{
	return port->protocol == IPPROTO_TCP && !get_option(port->fd, SOL_SOCKET, SO_ACCEPTCONN);
}

static void wait_until_open(void *data, int *fd)
{
	eventually(b4ns_publish_foreach(embedder.ctx, embedder.container, is_shut, NULL) == 0);
}

void await_open_ports(void)
{
	call(EMBEDDER, wait_until_open, NULL, 0, -1);
}
