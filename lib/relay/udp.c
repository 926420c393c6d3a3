/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Relaying datagrams. Each client has a socket of its own that bears its address. */

#include "base/socket.h"
#include "relay/thread.h"

#define BATCH 32
#define DATAGRAM_MAX 65536
#define FLOW_BUFFER (1 << 20)

/* Past the cap, the flow that has been quiet for longest makes way. */
#define FLOWS_MAX 1024
#define FLOW_LIFE (120 * SEC)

/* For so long a reply shows that the way back is right for new flows too. */
#define ANSWERS_TRUSTED (100 * MSEC)

/* A client can come before its server has started. */
#define IPV6_RECHECK (200 * MSEC)

struct udp_source {
	struct relay_thread *thread;
	struct list link;
	struct watch watch;
	struct port *port;
	int64_t answered_at;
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
	struct inlet_connection inner;
	int64_t ipv6_due; /* for an IPv6 client on IPv4: when to look for an IPv6 server again */
	int64_t used_at;
	bool has_sent;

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
	loop_remove(&thread->loop, flow->inner.fd);
	fd_drop(&flow->inner.fd);
	inlet_close(thread->relay->inlet, &flow->inner);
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
	int count = receive(source->thread, flow->inner.fd, false);

	for (int i = 0; i < count; i++) {
		struct msghdr *message = &source->thread->batch->messages[i].msg_hdr;

		message->msg_name = &flow->client;
		message->msg_namelen = flow->client_size;
		message->msg_control = flow->control;
		message->msg_controllen = flow->control_size;
	}
	if (count > 0) {
		transmit(source->port->fd, source->thread->batch->messages, count);
		touch(flow, source->answered_at = time_now());
	}
}

/* An IPv6 client can be relayed to a server that has only IPv4, though not under its own address. */
static int connect_flow(struct flow *flow)
{
	struct udp_source *source = flow->key.source;
	struct inlet *inlet = source->thread->relay->inlet;
	struct inlet_order order = { IPPROTO_UDP, AF_INET, source->port->container_port,
				     &flow->key.client, flow->key.dialled };
	bool v6 = !ip_is_v4(&flow->key.client.ip);
	int r;

	if (v6 && inlet_has_udp6_server(inlet, order.port))
		order.family = AF_INET6;
	r = inlet_connect(inlet, &order, &flow->inner);
	if (r == -EAFNOSUPPORT || r == -EOPNOTSUPP) {
		order.family = order.family == AF_INET ? AF_INET6 : AF_INET;
		r = inlet_connect(inlet, &order, &flow->inner);
	} else if (v6 && order.family == AF_INET) {
		flow->ipv6_due = time_now() + IPV6_RECHECK;
	}
	if (r == 0)
		socket_set(flow->inner.fd, SOL_SOCKET, SO_RCVBUF, FLOW_BUFFER);
	return r;
}

static bool is_current(struct flow *flow, int64_t now)
{
	struct inlet *inlet = flow->key.source->thread->relay->inlet;

	if (flow->ipv6_due && now >= flow->ipv6_due) {
		flow->ipv6_due = now + IPV6_RECHECK;
		if (inlet_has_udp6_server(inlet, flow->inner.in.to.port))
			return false;
	}
	return inlet_still_leads(inlet, &flow->inner);
}

static struct flow *flow_new(const struct flow_key *key, const struct msghdr *message)
{
	struct relay_thread *thread = key->source->thread;
	struct flow *flow = calloc(1, sizeof(*flow));

	relay_tidy_later(thread);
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
	if (connect_flow(flow) < 0 ||
	    loop_add(&thread->loop, flow->inner.fd, EPOLLIN, &flow->watch) < 0 ||
	    map_add(&thread->flows, flow) < 0) {
		inlet_close(thread->relay->inlet, &flow->inner);
		free(flow);
		return NULL;
	}
	timer_start(&thread->loop, &thread->expiry, FLOW_LIFE);
	report_path(thread->relay->reporter, B4NS_PATH_UDP_RELAYED, B4NS_REASON_UDP, &key->client);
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

static void pass_in(struct flow *flow, int first, int end, int64_t now)
{
	struct udp_source *source = flow->key.source;

	transmit(flow->inner.fd, source->thread->batch->messages + first, end - first);
	if (!flow->has_sent && now - source->answered_at > ANSWERS_TRUSTED)
		inlet_follow_translation(source->thread->relay->inlet, &flow->inner);
	flow->has_sent = true;
}

static void on_datagrams(struct watch *watch, uint32_t events)
{
	struct udp_source *source = container_of(watch, struct udp_source, watch);
	struct relay_thread *thread = source->thread;
	int count = receive(thread, source->port->fd, true), start = 0;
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
			pass_in(run, start, i, now);
		if (flow && flow != run && !is_current(flow, now)) {
			flow_free(flow);
			flow = NULL;
		}
		if (!flow || flow != run)
			start = i;
		run = flow ?: flow_new(&key, message);
		if (run)
			touch(run, now);
		*message = (struct msghdr){ .msg_iov = message->msg_iov, .msg_iovlen = 1 };
	}
	if (run)
		pass_in(run, start, count, now);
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
		port_release(thread->relay->owner->table, source->port);
		free(source);
	}
}

void udp_clear(struct relay_thread *thread)
{
	udp_wake(thread);
	udp_tidy(thread);
	map_clear(&thread->flows, NULL);
}

int relay_add_udp_port(struct relay *relay, struct port *port, struct udp_source **ret)
{
	struct relay_thread *thread;
	struct udp_source *source;
	int r = relay_get(relay, &thread);

	if (r < 0)
		return r;
	source = malloc(sizeof(*source));
	if (!source)
		return -ENOMEM;
	*source = (struct udp_source){ thread, .watch.ready = on_datagrams, .port = port };
	r = port_open(relay->owner, port, &thread->loop, &source->watch);
	if (r < 0) {
		free(source);
		return r;
	}
	*ret = source;
	return 0;
}

/* A port has been unwatched by the table before this. */
void relay_remove_udp(struct relay *relay, struct udp_source *source)
{
	struct relay_thread *thread = source->thread;

	pthread_mutex_lock(&thread->lock);
	list_append(&thread->removed_sources, &source->link);
	pthread_mutex_unlock(&thread->lock);
	loop_wake(&thread->loop);
}
