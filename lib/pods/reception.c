/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pods/reception.h"

#include "base/socket.h"
#include "base/text.h"

/* Whoever is turned away takes the overlay, so these limits lose no connection. */
#define GREETING_MAX 256
#define VISITORS_MAX 256
#define HELLO_TIME SEC

#define REST_TIME (100 * MSEC)

void visitor_free(struct visitor *visitor)
{
	socket_abort(&visitor->fd);
	free(visitor);
}

static void end_greeting(struct visitor *visitor)
{
	loop_remove(&visitor->reception->loop, visitor->fd);
	timer_stop(&visitor->timeout);
	list_remove(&visitor->link);
	visitor->reception->n_greeting--;
}

static void on_timeout(struct timer *timer)
{
	struct visitor *visitor = container_of(timer, struct visitor, timeout);

	end_greeting(visitor);
	visitor_free(visitor);
}

/* Where two pods have the address, only the overlay knows which is meant. */
static bool announce(struct reception *reception, struct visitor *visitor)
{
	struct resident *found = NULL;
	scoped_lock(&reception->lock);

	list_for_each(struct resident, resident, &reception->residents, link) {
		struct ip address = network_address(resident->network, AF_INET);

		if (!ip_equal(&address, &visitor->server.ip))
			continue;
		if (found)
			return false;
		found = resident;
	}
	if (!found || found->n_visitors >= VISITORS_MAX)
		return false;
	list_append(&found->visitors, &visitor->link);
	found->n_visitors++;
	loop_wake(found->network->loop);
	return true;
}

static void on_hello(struct watch *watch, uint32_t events)
{
	struct visitor *visitor = container_of(watch, struct visitor, watch);
	struct reception *reception = visitor->reception;
	int r = checked(recv(visitor->fd, (char *)&visitor->hello + visitor->size,
			     sizeof(visitor->hello) - visitor->size, 0));

	if (r == -EAGAIN || (r > 0 && (visitor->size += r) < sizeof(visitor->hello)))
		return;
	end_greeting(visitor);
	if (r <= 0 ||
	    !hello_read(&visitor->hello, &reception->contact, &visitor->client, &visitor->server) ||
	    !announce(reception, visitor))
		visitor_free(visitor);
}

static void greet(struct reception *reception, int *fd, const struct endpoint *node)
{
	struct visitor *visitor = calloc(1, sizeof(*visitor));

	if (!visitor)
		return;
	/* A true hello follows its handshake at once, so the eldest is the least likely to be one. */
	if (reception->n_greeting == GREETING_MAX)
		on_timeout(&list_first(&reception->greeting, struct visitor, link)->timeout);
	*visitor = (struct visitor){ .fd = fd_take(fd),
				     .node = *node,
				     .reception = reception,
				     .watch.ready = on_hello,
				     .timeout.expired = on_timeout };
	list_append(&reception->greeting, &visitor->link);
	reception->n_greeting++;
	timer_start(&reception->loop, &visitor->timeout, HELLO_TIME);
	if (loop_add(&reception->loop, visitor->fd, EPOLLIN, &visitor->watch) < 0)
		on_timeout(&visitor->timeout);
}

static void on_connection(struct watch *watch, uint32_t events)
{
	struct reception *reception = container_of(watch, struct reception, listener);
	struct endpoint node;
	int fd = socket_accept(reception->fd, true, &node);

	/* With no descriptor to take it, the connection stays ready. */
	if (fd != -EAGAIN && is_shortage(fd)) {
		loop_modify(&reception->loop, reception->fd, 0, watch);
		timer_start(&reception->loop, &reception->rest, REST_TIME);
	}
	if (fd >= 0 && ports_admit_peer(reception->ports, &node.ip))
		greet(reception, &fd, &node);
	socket_abort(&fd);
}

static void on_rested(struct timer *timer)
{
	struct reception *reception = container_of(timer, struct reception, rest);

	loop_modify(&reception->loop, reception->fd, EPOLLIN, &reception->listener);
}

static void on_woken(struct loop *loop)
{
}

static void *run(void *argument)
{
	struct reception *reception = argument;

	while (!reception->stop)
		loop_step(&reception->loop, -1);
	list_for_each(struct visitor, visitor, &reception->greeting, link)
		on_timeout(&visitor->timeout);
	return NULL;
}

/* The node's address may be that of a NAT, so the port is on all of the host's. */
static int open_port(struct reception *reception)
{
	struct endpoint any = { ip_any(AF_INET), reception->contact.at.port };
	int fd = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	int r = reception->fd = fd;

	if (r < 0)
		return r;
	/* IP_PKTINFO makes the kernel tell by which device a handshake came. */
	r = socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1)
		    ?: socket_set(fd, IPPROTO_IP, IP_PKTINFO, 1);
	r = r ?: socket_bind(fd, AF_INET, &any) ?: checked(listen(fd, SOMAXCONN));
	r = r ?: socket_local(fd, &any);
	reception->contact.at.port = any.port;
	return r < 0 ? r : loop_add(&reception->loop, fd, EPOLLIN, &reception->listener);
}

int reception_open(struct reception *reception, const char *address, unsigned int port,
		   struct b4ns_error *err)
{
	struct endpoint *at = &reception->contact.at;
	int r;

	if (reception->is_open)
		return error_from_code(err, -EALREADY);
	if (!address || !ip_parse(address, &at->ip) || !ip_is_v4(&at->ip) ||
	    !ip_is_routable(&at->ip) || port > UINT16_MAX)
		return error_set(err, -EINVAL,
				 "pods need a routable IPv4 address and a port, not %.80s:%u",
				 address ?: "", port);
	at->port = port;
	r = loop_open(&reception->loop, on_woken) ?: contact_make_key(&reception->contact);
	r = r ?: open_port(reception) ?: thread_start(&reception->thread, run, reception);
	reception->is_open = r == 0;
	if (r == 0)
		return 0;
	fd_drop(&reception->fd);
	loop_close(&reception->loop);
	errno = -r;
	return error_set(err, r, "cannot open port %u for other nodes' pods: %m", port);
}

void reception_init(struct reception *reception, struct port_table *ports)
{
	*reception =
		(struct reception){ ports, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1,
				    .listener.ready = on_connection, .rest.expired = on_rested };
	list_init(&reception->residents);
	list_init(&reception->greeting);
}

void reception_clear(struct reception *reception)
{
	if (reception->is_open) {
		reception->stop = true;
		loop_wake(&reception->loop);
		pthread_join(reception->thread, NULL);
		fd_drop(&reception->fd);
		loop_close(&reception->loop);
	}
	pthread_mutex_destroy(&reception->lock);
}

int reception_foreach(struct reception *reception, b4ns_pod_fn fn, void *userdata)
{
	scoped_lock(&reception->lock);

	list_for_each(struct resident, resident, &reception->residents, link) {
		struct ip address = network_address(resident->network, AF_INET);
		int r = ip_is_routable(&address) ? fn(userdata, ip_format(&address).text,
						      contact_format(&reception->contact).text)
						 : 0;

		if (r != 0)
			return r;
	}
	return 0;
}

void reception_join(struct reception *reception, struct resident *resident)
{
	scoped_lock(&reception->lock);

	list_init(&resident->visitors);
	list_append(&reception->residents, &resident->link);
}

void reception_leave(struct reception *reception, struct resident *resident)
{
	scoped_lock(&reception->lock);

	if (!list_linked(&resident->link))
		return;
	list_remove(&resident->link);
	list_for_each(struct visitor, visitor, &resident->visitors, link)
		visitor_free(visitor);
	list_init(&resident->visitors);
	resident->n_visitors = 0;
}

struct visitor *reception_next(struct reception *reception, struct resident *resident)
{
	scoped_lock(&reception->lock);
	struct visitor *visitor = list_first(&resident->visitors, struct visitor, link);

	if (visitor) {
		list_remove(&visitor->link);
		resident->n_visitors--;
	}
	return visitor;
}
