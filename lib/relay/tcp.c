/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Splicing two sockets together. A direction holds a pipe only while its receiver is full, and
 * reads nothing meanwhile, which is what slows the sender.
 */

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "base/socket.h"
#include "relay/thread.h"

#define PAIRS_MAX 65536
#define ROUNDS 8

/* What is shorter is cheaper to copy than to splice. The smallest pipe holds it. */
#define SMALL 4096

/* How long what a container has written may take to leave once it has ended. */
#define DRAIN_TIME (10 * SEC)

#define KEEPALIVE_SECONDS 120

enum {
	OUTER,
	INNER
};

/* One socket, and the data that comes from it. */
struct side {
	struct watch watch;
	struct pair *pair;
	int fd;
	struct pipe pipe;
	size_t pending;
	bool done;    /* nothing more will come from it */
	bool starved; /* it has data that could not be taken */
	bool bulky;   /* what came last was not small */
	bool urgent;  /* it has had urgent data */
	bool reset;
};

struct pair {
	struct relay_thread *thread;
	struct list link;
	struct side sides[2];
	struct map_link map_link;
	struct relay_name name;
	struct endpoint client;
	struct claim claim;
};

static struct side *other(struct side *side)
{
	return &side->pair->sides[side == &side->pair->sides[OUTER]];
}

static void return_pipe(struct side *side)
{
	struct relay_thread *thread = side->pair->thread;

	if (side->pipe.out < 0)
		return;
	pipes_give_back(&thread->pipes, &side->pipe, side->pending == 0);
	relay_tidy_later(thread);
	side->pending = 0;
}

static void pair_free(struct pair *pair, bool reset)
{
	struct relay_thread *thread = pair->thread;

	pthread_mutex_lock(&thread->lock);
	if (pair->name.port)
		map_remove(&thread->names, pair);
	list_remove(&pair->link);
	pthread_mutex_unlock(&thread->lock);
	for (struct side *side = pair->sides; side < pair->sides + 2; side++) {
		return_pipe(side);
		/* The embedder's child may hold a copy until it execs. */
		loop_remove(&thread->loop, side->fd);
		(reset ? socket_abort : fd_drop)(&side->fd);
	}
	inlet_release(thread->relay->inlet, &pair->claim);
	free(pair);
	if (--thread->n_pairs == 0 && thread->draining)
		loop_wake(thread->relay->loop);
}

#define EVENTS (EPOLLIN | EPOLLPRI | EPOLLRDHUP | EPOLLOUT | EPOLLET)

/* Has the socket's present state reported again, after the other sockets' events. */
static void come_back(struct side *side)
{
	loop_modify(&side->pair->thread->loop, side->fd, EVENTS, &side->watch);
}

/* What it has received is still passed on, and then the reset. */
static void note_reset(struct side *side)
{
	side->reset = true;
	other(side)->done = true;
	return_pipe(other(side));
}

static void starve(struct side *side)
{
	side->starved = true;
	timer_start(&side->pair->thread->loop, &side->pair->thread->retry, 100 * MSEC);
}

static bool hold_pipe(struct side *side)
{
	side->starved = false;
	if (side->pipe.out < 0 && !pipes_borrow(&side->pair->thread->pipes, &side->pipe))
		starve(side);
	return !side->starved;
}

/* Takes the result of a read, and returns whether that brought data. */
static bool note_read(struct side *from, int r)
{
	if (r > 0) {
		from->bulky = r >= SMALL;
		return true;
	}
	if (r == -EAGAIN)
		return false;
	from->done = true;
	if (r < 0)
		note_reset(from);
	/* If the other way has ended too, closing the pair says the same. */
	if (!from->reset && !other(from)->done)
		shutdown(other(from)->fd, SHUT_WR);
	return false;
}

/*
 * splice(2) stops at urgent data for good. This passes that byte on, and steps over it with an
 * ordinary read, whose result it returns.
 */
static int pass_urgent(struct side *from)
{
	char byte;
	int r;

	if (recv(from->fd, &byte, 1, MSG_OOB | MSG_PEEK) == 1) {
		r = checked(send(other(from)->fd, &byte, 1, MSG_OOB | MSG_DONTWAIT | MSG_NOSIGNAL));
		if (r == -EAGAIN) {
			starve(from);
			return r;
		}
		recv(from->fd, &byte, 1, MSG_OOB);
	}
	r = checked(recv(from->fd, &byte, 1, MSG_DONTWAIT));
	return r > 0 ? checked(write(from->pipe.in, &byte, 1)) : r;
}

/* Returns false if there is nothing to write now. */
static bool fill(struct side *from)
{
	int r;

	if (!hold_pipe(from))
		return false;
	r = checked(
		splice(from->fd, NULL, from->pipe.in, NULL, LARGE_PIPE_SIZE, SPLICE_F_NONBLOCK));
	if ((r == 0 || r == -EAGAIN) && from->urgent && sockatmark(from->fd) == 1)
		r = pass_urgent(from);
	from->pending = MAX(r, 0);
	return note_read(from, r);
}

/*
 * Passes a request or an answer on in two calls, and returns whether that was all. A short read has
 * emptied the socket, unless an end or urgent data follows. A FIN joins the last data.
 */
static bool copy_small(struct side *from, uint32_t events)
{
	bool last = (events & (EPOLLRDHUP | EPOLLERR)) == EPOLLRDHUP;
	char data[SMALL];
	int size, sent;

	if (from->done || from->bulky || from->pending > 0 || from->urgent || !hold_pipe(from))
		return false;
	size = checked(recv(from->fd, data, sizeof(data), MSG_DONTWAIT));
	if (!note_read(from, size))
		return true;
	sent = checked(send(other(from)->fd, data, size,
			    MSG_DONTWAIT | MSG_NOSIGNAL | (last && size < SMALL ? MSG_MORE : 0)));
	sent = MAX(sent, 0);
	if (sent == size)
		return size < SMALL && !(events & (EPOLLRDHUP | EPOLLERR | EPOLLHUP));
	from->pending = size - sent;
	/* Without the memory for that, a reset is better than a stream with a hole. */
	if (write(from->pipe.in, data + sent, from->pending) != size - sent) {
		note_read(from, -ENOMEM);
		return true;
	}
	return false;
}

static void pump(struct side *from)
{
	struct side *to = other(from);
	int round = 0;

	while (!from->done && (from->pending > 0 || fill(from))) {
		int r = checked(splice(from->pipe.out, NULL, to->fd, NULL, from->pending,
				       SPLICE_F_NONBLOCK));

		if (r == -EAGAIN)
			return;
		if (r <= 0) {
			note_reset(to);
			come_back(to);
			return;
		}
		from->pending -= r;
		if (from->pending == 0 && ++round == ROUNDS) {
			come_back(from);
			break;
		}
	}
	return_pipe(from);
}

/* A reset discards what has not been sent. With this mark, "writable" means that all has. */
static bool has_unsent(struct side *side)
{
	int unsent = 0;

	if (side->reset || ioctl(side->fd, SIOCOUTQNSD, &unsent) < 0 || unsent <= 1)
		return false;
	if (socket_get(side->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT) != 1) {
		socket_set(side->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
		come_back(side);
	}
	return true;
}

static void end_if_done(struct pair *pair)
{
	struct side *outer = &pair->sides[OUTER], *inner = &pair->sides[INNER];
	bool reset = outer->reset || inner->reset;

	if (!inner->done || (!outer->done && !pair->thread->draining))
		return;
	if (!reset || (!has_unsent(outer) && !has_unsent(inner)))
		pair_free(pair, reset);
}

static void on_ready(struct watch *watch, uint32_t events)
{
	struct side *side = container_of(watch, struct side, watch);

	if (events & EPOLLERR)
		note_reset(side);
	side->urgent |= events & EPOLLPRI;
	if (events & (EPOLLIN | EPOLLPRI | EPOLLERR | EPOLLHUP)) {
		if (copy_small(side, events))
			return_pipe(side);
		else
			pump(side);
	}
	if (events & EPOLLOUT && other(side)->pending > 0)
		pump(other(side));
	end_if_done(side->pair);
}

static void on_retry(struct timer *timer)
{
	struct relay_thread *thread = container_of(timer, struct relay_thread, retry);

	list_for_each(struct pair, pair, &thread->pairs, link)
		for (struct side *side = pair->sides; side < pair->sides + 2; side++)
			if (side->starved)
				come_back(side);
}

static void on_give_up(struct timer *timer)
{
	struct relay_thread *thread = container_of(timer, struct relay_thread, give_up);

	list_for_each(struct pair, pair, &thread->pairs, link)
		pair_free(pair, true);
}

static int start_side(struct side *side)
{
	/* The program has done its own batching. Keepalives find a peer that has gone without a word. */
	socket_set(side->fd, IPPROTO_TCP, TCP_NODELAY, 1);
	if (side == &side->pair->sides[OUTER]) {
		socket_set(side->fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
		socket_set(side->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	}
	return loop_add(&side->pair->thread->loop, side->fd, EVENTS, &side->watch);
}

static struct pair *take_arriving(struct relay_thread *thread)
{
	struct pair *pair;
	scoped_lock(&thread->lock);

	pair = list_first(&thread->arriving, struct pair, link);
	if (pair)
		list_move_to_end(&thread->pairs, &pair->link);
	return pair;
}

void tcp_wake(struct relay_thread *thread)
{
	struct pair *pair;

	while ((pair = take_arriving(thread)))
		if (start_side(&pair->sides[OUTER]) < 0 || start_side(&pair->sides[INNER]) < 0)
			pair_free(pair, true);
	if (!thread->draining)
		return;
	timer_start(&thread->loop, &thread->give_up, DRAIN_TIME);
	list_for_each(struct pair, each, &thread->pairs, link)
		end_if_done(each);
}

void tcp_init(struct relay_thread *thread)
{
	list_init(&thread->arriving);
	list_init(&thread->pairs);
	thread->names = MAP_OF(struct pair, map_link, name);
	thread->retry.expired = on_retry;
	thread->give_up.expired = on_give_up;
}

void tcp_clear(struct relay_thread *thread)
{
	while (take_arriving(thread))
		continue;
	on_give_up(&thread->give_up);
	pipes_tidy(&thread->pipes);
	map_clear(&thread->names, NULL);
}

int relay_add_tcp(struct relay *relay, const struct relay_order *order)
{
	int *const fds[] = { [OUTER] = order->outer, [INNER] = order->inner };
	struct relay_thread *thread;
	struct pair *pair;
	bool first;
	int r = relay_get(relay, &thread);

	if (r < 0)
		return r;
	pair = thread->n_pairs < PAIRS_MAX ? malloc(sizeof(*pair)) : NULL;
	if (!pair)
		return -ENOMEM;
	*pair = (struct pair){ thread, .name = order->name, .client = order->client };
	for (size_t i = 0; i < 2; i++)
		pair->sides[i] = (struct side){ { on_ready }, pair, fd_take(fds[i]), { -1, -1 } };
	if (order->claim) {
		pair->claim = *order->claim;
		*order->claim = (struct claim){ 0 };
	}
	thread->n_pairs++;
	pthread_mutex_lock(&thread->lock);
	if (pair->name.port && map_add(&thread->names, pair) < 0)
		pair->name.port = 0;
	first = list_empty(&thread->arriving);
	list_append(&thread->arriving, &pair->link);
	pthread_mutex_unlock(&thread->lock);
	if (first)
		loop_wake(&thread->loop);
	return 0;
}

bool relay_find_client(struct relay *relay, const struct endpoint *from, uint16_t port,
		       struct endpoint *ret)
{
	struct relay_name name = { *from, port };
	struct relay_thread *thread = relay->thread;
	const struct pair *pair = NULL;

	if (thread) {
		scoped_lock(&thread->lock);
		pair = map_find(&thread->names, &name);
		if (pair)
			*ret = pair->client;
	}
	return pair != NULL;
}
