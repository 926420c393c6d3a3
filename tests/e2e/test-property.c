/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A random sequence of socket calls shows the program what it shows its twin, which has the same
 * container and no filter.  $SEED and $SEQUENCES choose the sequences.
 */
#include "harness.h"
#include "options.h"

#define SLOTS 3
#define STEPS 40

struct trace {
	unsigned int seed;
	int switched;
	char lines[STEPS][112];
};

struct state {
	unsigned int random;
	int epoll, fds[SLOTS];
	bool used[SLOTS], frozen[SLOTS];
	unsigned int n_sockets, serials[SLOTS];
	bool mapped[STEPS]; /* by serial */
	char *line;
};

static unsigned int pick(struct state *state, unsigned int count)
{
	return (unsigned int)rand_r(&state->random) % count;
}

__attribute__((format(printf, 2, 3))) static void note(struct state *state, const char *format, ...)
{
	size_t used = strlen(state->line);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(state->line + used, sizeof(((struct trace *)NULL)->lines[0]) - used, format,
		  arguments);
	va_end(arguments);
}

static void note_result(struct state *state, const char *what, long result)
{
	if (result < 0)
		note(state, " %s=%s", what, strerrorname_np(errno));
	else
		note(state, " %s=%ld", what, result);
}

/* An entry that outlives its number is carried over only for programs that do so from the start. */
static void unwatch(const struct state *state, int fd)
{
	epoll_ctl(state->epoll, EPOLL_CTL_DEL, fd, NULL);
}

static void do_replace(struct state *state, int *fd)
{
	int family = pick(state, 2) ? AF_INET : AF_INET6;
	int flags = (pick(state, 2) ? SOCK_NONBLOCK : 0) | (pick(state, 2) ? SOCK_CLOEXEC : 0);

	unwatch(state, *fd);
	if (*fd >= 0)
		close(*fd);
	state->used[fd - state->fds] = state->frozen[fd - state->fds] = false;
	state->serials[fd - state->fds] = state->n_sockets++;
	*fd = ok(socket(family, SOCK_STREAM | flags, 0));
	note(state, " socket(%d, %#x)", family, flags);
}

/*
 * A host socket cannot be taken back from a descriptor that we are not told of.  So one that is
 * duplicated after its first connect(2) must not be aimed elsewhere, and the sequences do not.
 */
static void do_duplicate(struct state *state, int *fd)
{
	int other = pick(state, SLOTS);

	unwatch(state, *fd);
	ok(dup2(state->fds[other], *fd));
	state->frozen[other] |= state->used[other];
	state->used[fd - state->fds] = state->used[other];
	state->frozen[fd - state->fds] = state->frozen[other];
	state->serials[fd - state->fds] = state->serials[other];
	note(state, " dup of %d", other);
}

static void do_connect(struct state *state, int *fd)
{
	static const char *const v4[] = { FAR4, FAR4, NEAR4, "127.0.0.1" };
	static const char *const v6[] = { FAR6, MAPPED FAR4, NEAR6, "::1" };
	unsigned int which = pick(state, 4);
	const char *ip = (get_option(*fd, SOL_SOCKET, SO_DOMAIN) == AF_INET ? v4 : v6)[which];
	int port = pick(state, 8) == 0 ? CLOSED_PORT : which == 3 ? LOCAL_PORT : FAR_PORT;
	bool *mapped = &state->mapped[state->serials[fd - state->fds]];
	int result;

	/* On Linux 6.1 a socket that has dialled a mapped address hangs on a later IPv6 one. */
	if (state->frozen[fd - state->fds] || (*mapped && ip != v6[1]))
		return;
	*mapped = ip == v6[1];
	state->used[fd - state->fds] = true;
	result = connect_to(*fd, ip, port);
	/* A second call collects the outcome, so that timing leaves no trace. */
	if (result < 0 && errno == EINPROGRESS) {
		wait_for(*fd, POLLOUT);
		result = connect_to(*fd, ip, port);
	}
	note(state, " %s:%d", ip, port);
	note_result(state, "connect", result);
}

static void do_dissolve(struct state *state, int *fd)
{
	if (state->frozen[fd - state->fds])
		return;
	note_result(state, "dissolve", dissolve(*fd));
	get_option(*fd, SOL_SOCKET, SO_ERROR);
}

/* The kernel changes buffer sizes by itself. */
static const struct option *pick_option(struct state *state)
{
	for (;;) {
		const struct option *option = &options[pick(state, option_count)];

		if (option->common && !strstr(option->label, "BUF"))
			return option;
	}
}

static void do_set_option(struct state *state, int *fd)
{
	const struct option *option = pick_option(state);

	note(state, " set %s", option->label);
	/* This one is refused once a socket has a port, which sealing gives it. */
	if (option->level != IPPROTO_IPV6 || option->name != IPV6_V6ONLY)
		note_result(state, "", option_apply(option, *fd) ? 0 : -1);
}

static void do_get_options(struct state *state, int *fd)
{
	note(state, " options");
	for (const struct option *option = options; option < options + option_count; option++) {
		struct option found = { .size = option->size };

		if (option->common && !strstr(option->label, "BUF") &&
		    getsockopt(*fd, option->level, option->name, &found.value, &found.size) == 0 &&
		    memcmp(found.value.text, option->value.text, option->size) == 0)
			note(state, " %s", option->label);
	}
}

static void do_set_flags(struct state *state, int *fd)
{
	int flags = pick(state, 4);

	ok(fcntl(*fd, F_SETFL, flags & 1 ? O_NONBLOCK : 0));
	ok(fcntl(*fd, F_SETFD, flags & 2 ? FD_CLOEXEC : 0));
	note(state, " set flags %d", flags);
}

static void do_look(struct state *state, int *fd)
{
	struct address peer = { .length = sizeof(peer.in6) };

	note(state, " flags %#x %#x", fcntl(*fd, F_GETFL), fcntl(*fd, F_GETFD));
	if (getpeername(*fd, &peer.any, &peer.length) < 0)
		note_result(state, "peer", -1);
	else
		note(state, " %s to %s:%d", ip_of(local_of(*fd)), ip_of(peer), port_of(peer));
}

static void do_send(struct state *state, int *fd)
{
	note_result(state, "send", send(*fd, "x", 1, MSG_NOSIGNAL));
}

static void do_watch(struct state *state, int *fd)
{
	static const int operations[] = { EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_MOD,
					  EPOLL_CTL_DEL };
	int operation = operations[pick(state, LENGTH(operations))];
	struct epoll_event event = { EPOLLOUT | (pick(state, 3) ? 0 : EPOLLONESHOT) };

	event.data.u64 = UINT64_C(1) << pick(state, 64);
	note(state, " op %d %#x", operation, event.events);
	note_result(state, "epoll_ctl", epoll_ctl(state->epoll, operation, *fd, &event));
}

static void do_wait(struct state *state, int *fd)
{
	struct epoll_event events[STEPS];
	int count = ok(epoll_wait(state->epoll, events, STEPS, 0));
	uint64_t sum = 0;

	for (int i = 0; i < count; i++)
		sum += events[i].data.u64 * 31 + events[i].events;
	note(state, " epoll_wait=%d %#jx", count, (uintmax_t)sum);
}

static void (*const steps[])(struct state *state, int *fd) = {
	do_replace,    do_replace,    do_duplicate,   do_connect,   do_connect,	 do_connect,
	do_set_option, do_set_option, do_get_options, do_set_flags, do_look,	 do_look,
	do_send,       do_watch,      do_watch,	      do_wait,	    do_dissolve,
};

static void play(void *data, int *unused)
{
	struct trace *trace = data;
	struct state state = { trace->seed, ok(epoll_create1(0)), { -1, -1, -1 } };

	for (int i = 0; i < STEPS; i++) {
		int slot = i < SLOTS ? i : (int)pick(&state, SLOTS);

		state.line = trace->lines[i];
		note(&state, "%d:", slot);
		steps[i < SLOTS ? 0 : pick(&state, LENGTH(steps))](&state, &state.fds[slot]);
		trace->switched += is_host_socket(state.fds[slot]);
	}
	for (int slot = 0; slot < SLOTS; slot++)
		close(state.fds[slot]);
	close(state.epoll);
}

static void compare(const struct trace *plain, const struct trace *accelerated)
{
	for (int i = 0; i < STEPS; i++) {
		if (strcmp(plain->lines[i], accelerated->lines[i]) == 0)
			continue;
		for (int earlier = 0; earlier < i; earlier++)
			fprintf(stderr, "\t%s\n", plain->lines[earlier]);
		fail_with("SEED=%u\nplain:       %s\naccelerated: %s", plain->seed, plain->lines[i],
			  accelerated->lines[i]);
	}
}

static void drop_clients(void *data, int *listener)
{
	while (ok(poll(&(struct pollfd){ *listener, POLLIN }, 1, 0)))
		close_with_reset(ok(accept(*listener, NULL, NULL)));
}

SCENARIO(random_calls_give_the_same_results, .on = SLIRP | PLAIN)
{
	unsigned int first = setting("SEED", 1);
	unsigned int count = setting("SEQUENCES", 300), switched = 0;
	int local = listen_on("::", LOCAL_PORT);

	for (unsigned int seed = first; seed < first + count; seed++) {
		struct trace plain = { seed }, accelerated = { seed };

		call(TWIN, play, &plain, sizeof(plain), -1);
		play(&accelerated, NULL);
		compare(&plain, &accelerated);
		switched += accelerated.switched > 0;
		call(ROOT, drop_clients, NULL, 0, far_listener);
		call(ROOT, drop_clients, NULL, 0, local);
	}
	assert_true(variant == PLAIN || switched > count / 2);
}
