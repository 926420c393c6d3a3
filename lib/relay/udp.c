/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Relaying datagrams. Each client has a socket of its own on the far side, for the replies. */

#include <fcntl.h>

#include "relay/thread.h"
#include "socket/socket.h"

#define BATCH 32
#define DATAGRAM_MAX 65536
#define FLOW_BUFFER (1 << 20)

/* Past the cap, the flow that has been quiet for longest makes way. */
#define FLOWS_MAX 1024
#define FLOW_LIFE (120 * SEC)

struct udp_source {
	struct relay_thread *thread;
	struct list link;
	struct watch watch;
	int fd;
	struct port *port;	/* NULL if it leads outward, to */
	struct endpoint target; /* this; otherwise only the port is set */
};

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

struct flow {
	struct map_link map_link;
	struct flow_key {
		struct udp_source *source;
		struct endpoint client;
		struct ip dialled;
	} key;
	struct list link;
	struct watch watch;
	int fd;
	struct endpoint own; /* the name of @fd */
	int64_t used_at;

	/* How a reply is addressed. It must come from the address that the client used. */
	union socket_address client;
	socklen_t client_size;
	size_t control_size;
	_Alignas(struct cmsghdr) char control[sizeof(union control)];
};

/* Only the pages that datagrams have touched take memory. */
struct batch {
	struct mmsghdr messages[BATCH];
	struct iovec parts[BATCH];
	union socket_address names[BATCH];
	_Alignas(struct cmsghdr) char controls[BATCH][sizeof(union control)];
	char data[BATCH][DATAGRAM_MAX];
};

static void flow_free(struct flow *flow)
{
	struct relay_thread *thread = flow->key.source->thread;

	map_remove(&thread->flows, flow);
	list_remove(&flow->link);
	loop_remove(&thread->loop, flow->fd);
	fd_drop(&flow->fd);
	free(flow);
}

/* Returns the number of datagrams. */
static int receive(struct relay_thread *thread, int fd, bool with_names)
{
	struct batch *batch = thread->batch ?: malloc(sizeof(*batch));
	int count;

	thread->batch = batch;
	if (!batch) {
		recv(fd, NULL, 0, 0);
		return 0;
	}
	for (size_t i = 0; i < BATCH; i++) {
		batch->parts[i] = (struct iovec){ batch->data[i], DATAGRAM_MAX };
		batch->messages[i].msg_hdr = (struct msghdr){
			.msg_name = with_names ? &batch->names[i] : NULL,
			.msg_namelen = with_names ? sizeof(batch->names[i]) : 0,
			.msg_iov = &batch->parts[i],
			.msg_iovlen = 1,
			.msg_control = batch->controls[i],
			.msg_controllen = sizeof(batch->controls[i]),
		};
	}
	count = recvmmsg(fd, batch->messages, BATCH, MSG_DONTWAIT, NULL);
	for (int i = 0; i < count; i++)
		batch->parts[i].iov_len = batch->messages[i].msg_len;
	return MAX(count, 0);
}

/* A datagram that cannot be sent is lost, as on any network. */
static void transmit(int fd, struct mmsghdr *messages, int count)
{
	for (int at = 0; at < count;) {
		int sent = checked(sendmmsg(fd, messages + at, count - at, MSG_DONTWAIT));

		/* That one reports an earlier datagram, and is gone once reported. */
		if (sent == -ECONNREFUSED)
			sent = sendmmsg(fd, messages + at, count - at, MSG_DONTWAIT);
		at += MAX(sent, 1);
	}
}

static void touch(struct flow *flow, int64_t now)
{
	flow->used_at = now;
	list_move_to_end(&flow->key.source->thread->flows_by_use, &flow->link);
}

static void on_replies(struct watch *watch, uint32_t events)
{
	struct flow *flow = container_of(watch, struct flow, watch);
	struct udp_source *source = flow->key.source;
	int count = receive(source->thread, flow->fd, false);

	for (int i = 0; i < count; i++) {
		struct msghdr *message = &source->thread->batch->messages[i].msg_hdr;

		message->msg_name = &flow->client;
		message->msg_namelen = flow->client_size;
		message->msg_control = flow->control;
		message->msg_controllen = flow->control_size;
	}
	if (count > 0) {
		transmit(source->fd, source->thread->batch->messages, count);
		touch(flow, time_now());
	}
}

static int open_far_side(struct udp_source *source)
{
	struct relay_thread *thread = source->thread;
	struct network *network = thread->relay->network;
	struct endpoint to = source->target;
	scoped_fd fd = -1;
	int family, r;

	if (source->port)
		to.ip = network_address(network, AF_INET);
	if (source->port && ip_is_any(&to.ip))
		to.ip = network_address(network, AF_INET6);
	if (ip_is_any(&to.ip))
		return -EHOSTUNREACH;
	family = ip_family(&to.ip);
	if (source->port)
		fd = spares_take(&thread->spares[family_index(family)], network->own->netns, family,
				 SOCK_DGRAM);
	else
		fd = checked(socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	relay_tidy_later(thread);
	if (fd < 0)
		return fd;
	socket_set(fd, SOL_SOCKET, SO_RCVBUF, FLOW_BUFFER);
	r = socket_connect(fd, family, &to, 0);
	return r < 0 ? r : fd_take(&fd);
}

/* If a program closes its direct socket, what we send there comes back to us by the host port. */
static bool is_own_echo(struct relay_thread *thread, const struct flow_key *key)
{
	if (!key->source->port || thread->n_outward == 0)
		return false;
	list_for_each(struct flow, flow, &thread->flows_by_use, link)
		if (!flow->key.source->port && endpoint_equal(&flow->own, &key->client))
			return true;
	return false;
}

static struct flow *flow_new(const struct flow_key *key, const struct msghdr *message)
{
	struct relay_thread *thread = key->source->thread;
	struct flow *flow = is_own_echo(thread, key) ? NULL : calloc(1, sizeof(*flow));

	if (!flow)
		return NULL;
	if (thread->flows.count >= FLOWS_MAX)
		flow_free(list_first(&thread->flows_by_use, struct flow, link));
	memcpy(&flow->key, key, sizeof(*key));
	flow->watch.ready = on_replies;
	flow->client_size = message->msg_namelen;
	flow->control_size = message->msg_controllen;
	memcpy(&flow->client, message->msg_name, flow->client_size);
	memcpy(flow->control, message->msg_control, flow->control_size);
	flow->fd = open_far_side(key->source);
	if (flow->fd < 0 || socket_local(flow->fd, &flow->own) < 0 ||
	    loop_add(&thread->loop, flow->fd, EPOLLIN, &flow->watch) < 0 ||
	    map_add(&thread->flows, flow) < 0) {
		fd_drop(&flow->fd);
		free(flow);
		return NULL;
	}
	timer_start(&thread->loop, &thread->expiry, FLOW_LIFE);
	if (key->source->port)
		report_path(thread->relay->reporter, B4NS_PATH_UDP_RELAYED, B4NS_REASON_UDP,
			    &key->client);
	return flow;
}

/* Also makes the packet information fit for replies, which the routes are to steer. */
static void read_key(struct udp_source *source, struct msghdr *message, struct flow_key *ret)
{
	struct cmsghdr *part = CMSG_FIRSTHDR(message);

	memset(ret, 0, sizeof(*ret));
	ret->source = source;
	endpoint_from_socket(&ret->client, message->msg_name, message->msg_namelen);
	if (part && part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_PKTINFO) {
		struct in_pktinfo *info = (void *)CMSG_DATA(part);

		ret->dialled = ip_from_data(AF_INET, &info->ipi_spec_dst);
		info->ipi_ifindex = 0;
	} else if (part && part->cmsg_level == IPPROTO_IPV6 && part->cmsg_type == IPV6_PKTINFO) {
		struct in6_pktinfo *info = (void *)CMSG_DATA(part);

		if (IN6_IS_ADDR_MULTICAST(&info->ipi6_addr))
			info->ipi6_addr = in6addr_any;
		ret->dialled = ip_from_data(AF_INET6, &info->ipi6_addr);
		if (!ip_is_link_local(&ret->dialled))
			info->ipi6_ifindex = 0;
	} else {
		message->msg_controllen = 0;
	}
}

static void on_datagrams(struct watch *watch, uint32_t events)
{
	struct udp_source *source = container_of(watch, struct udp_source, watch);
	struct relay_thread *thread = source->thread;
	int count = receive(thread, source->fd, true), start = 0;
	int64_t now = time_now();
	struct flow *run = NULL;

	/* Neighbours of one flow leave in one call. */
	for (int i = 0; i < count; i++) {
		struct msghdr *message = &thread->batch->messages[i].msg_hdr;
		struct flow_key key;
		struct flow *flow;

		read_key(source, message, &key);
		flow = map_find(&thread->flows, &key);
		if (run && flow != run)
			transmit(run->fd, thread->batch->messages + start, i - start);
		if (!flow || flow != run)
			start = i;
		run = flow ?: flow_new(&key, message);
		if (run)
			touch(run, now);
		*message = (struct msghdr){ .msg_iov = message->msg_iov, .msg_iovlen = 1 };
	}
	if (run)
		transmit(run->fd, thread->batch->messages + start, count - start);
}

static void on_expiry(struct timer *timer)
{
	struct relay_thread *thread = container_of(timer, struct relay_thread, expiry);
	int64_t now = time_now();

	list_for_each(struct flow, flow, &thread->flows_by_use, link) {
		if (flow->used_at + FLOW_LIFE > now) {
			timer_start(&thread->loop, timer,
				    MAX(flow->used_at + FLOW_LIFE - now, SEC));
			return;
		}
		flow_free(flow);
	}
	udp_tidy(thread);
}

void udp_init(struct relay_thread *thread)
{
	list_init(&thread->removed_sources);
	list_init(&thread->flows_by_use);
	thread->flows = MAP_OF(struct flow, map_link, key);
	thread->expiry.expired = on_expiry;
}

void udp_tidy(struct relay_thread *thread)
{
	spares_clear(&thread->spares[0]);
	spares_clear(&thread->spares[1]);
	if (thread->flows.count == 0) {
		free(thread->batch);
		thread->batch = NULL;
	}
}

static struct udp_source *take_removed(struct relay_thread *thread)
{
	struct udp_source *source;
	scoped_lock(&thread->lock);

	source = list_first(&thread->removed_sources, struct udp_source, link);
	if (source)
		list_remove(&source->link);
	return source;
}

void udp_wake(struct relay_thread *thread)
{
	struct udp_source *source;

	while ((source = take_removed(thread))) {
		list_for_each(struct flow, flow, &thread->flows_by_use, link)
			if (flow->key.source == source)
				flow_free(flow);
		if (source->port) {
			port_release(thread->relay->owner->table, source->port);
		} else {
			fd_drop(&source->fd);
			thread->n_outward--;
		}
		free(source);
	}
}

void udp_clear(struct relay_thread *thread)
{
	udp_wake(thread);
	udp_tidy(thread);
	map_clear(&thread->flows, NULL);
}

static int source_new(struct relay *relay, const struct udp_source *model, struct udp_source **ret)
{
	struct udp_source *source;
	struct relay_thread *thread;
	int r = relay_get(relay, &thread);

	if (r < 0)
		return r;
	source = malloc(sizeof(*source));
	if (!source)
		return -ENOMEM;
	*source = *model;
	source->thread = thread;
	source->watch.ready = on_datagrams;
	r = source->port ? port_open(relay->owner, source->port, &thread->loop, &source->watch)
			 : loop_add(&thread->loop, source->fd, EPOLLIN, &source->watch);
	if (r < 0) {
		free(source);
		return r;
	}
	*ret = source;
	return 0;
}

int relay_add_udp_port(struct relay *relay, struct port *port, struct udp_source **ret)
{
	return source_new(relay,
			  &(struct udp_source){ .fd = port->fd,
						.port = port,
						.target.port = port->container_port },
			  ret);
}

int relay_add_udp_outward(struct relay *relay, int *fd, const struct endpoint *target,
			  struct udp_source **ret)
{
	int r;

	socket_set(*fd, IPPROTO_IP, IP_PKTINFO, socket_get(*fd, SOL_SOCKET, SO_DOMAIN) == AF_INET);
	socket_set(*fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
	r = source_new(relay, &(struct udp_source){ .fd = *fd, .target = *target }, ret);
	if (r == 0) {
		fd_take(fd);
		relay->thread->n_outward++;
	}
	return r;
}

/* A port has been unwatched by the table before this. */
void relay_remove_udp(struct relay *relay, struct udp_source *source)
{
	struct relay_thread *thread = source->thread;

	/* The container's port is to be free at once, but the relay may be about to use the number. */
	if (!source->port) {
		loop_remove(&thread->loop, source->fd);
		dup3(thread->loop.eventfd, source->fd, O_CLOEXEC);
	}
	pthread_mutex_lock(&thread->lock);
	list_append(&thread->removed_sources, &source->link);
	pthread_mutex_unlock(&thread->lock);
	loop_wake(&thread->loop);
}
