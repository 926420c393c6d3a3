/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A folder calls only those below it. What must go up or sideways is a callback, and ends here. */

#include "api/container.h"

#define WHOLE(member) container_of(member, struct b4ns_container, member)

static int on_call(struct listeners *listeners, enum call_kind kind, struct request *request)
{
	return container_answer(WHOLE(listeners), kind, request);
}

static void on_located(struct listeners *listeners, pid_t pid, int netns)
{
	network_attach(&WHOLE(listeners)->network, pid, netns);
}

static void on_attached(struct network *network)
{
	inbound_sync(&WHOLE(network)->inbound);
}

static void on_network_changed(struct network *network)
{
	review_soon(&WHOLE(network)->review);
}

static void on_server_left(struct callers *callers)
{
	inbound_recheck(&WHOLE(callers)->inbound);
}

static struct label inherited_label(struct callers *callers, const struct snapshot *socket)
{
	return direct_label(&WHOLE(callers)->direct, socket);
}

static void on_inbound_started(struct inbound *inbound)
{
	direct_resume(&WHOLE(inbound)->direct);
}

static void on_host_listener_closing(struct inbound *inbound, struct host_listener *outer)
{
	direct_forget_host_listener(&WHOLE(inbound)->direct, outer);
}

static bool consult_probes(struct outbound *outbound, const struct endpoint *to,
			   enum b4ns_reason reason, struct endpoint *target, int *device)
{
	return probe_consult(&WHOLE(outbound)->direct, to, reason, target, device);
}

static bool try_other_node(struct outbound *outbound, struct request *request,
			   struct snapshot *socket, struct view *view, const struct endpoint *to,
			   enum b4ns_reason *reason)
{
	return departure_start(&WHOLE(outbound)->departures, request, socket, view, to, reason);
}

void container_wire(struct b4ns_container *container, unsigned int flags)
{
	struct reporter *reporter = &container->reporter;
	struct network *network = &container->network;
	struct callers *callers = &container->callers;
	struct inbound *inbound = &container->inbound;
	struct relay *relay = &container->relay;
	struct b4ns_ctx *ctx = container->ctx;
	struct loop *loop = &container->loop;

	*reporter =
		(struct reporter){ &ctx->callbacks, container, .lock = PTHREAD_MUTEX_INITIALIZER };
	container->listeners = (struct listeners){ loop, &container->journal, &container->turn,
						   on_call, on_located };
	*network = (struct network){ loop, reporter, on_attached, on_network_changed,
				     .settings.nested = flags & B4NS_CONTAINER_NESTED };
	*callers = (struct callers){ loop,
				     reporter,
				     &ctx->host,
				     network,
				     &container->listeners,
				     &container->journal,
				     .numbers = &ctx->numbers,
				     .is_direct = flags & B4NS_CONTAINER_DIRECT,
				     .server_left = on_server_left,
				     .inherited_label = inherited_label };
	container->review = (struct review){ callers, network };
	container->inlet = (struct inlet){ loop, reporter, network };
	*relay = (struct relay){ loop, reporter, &container->inlet, &inbound->owner };
	container->names = (struct names){ callers, network, relay };
	*inbound = (struct inbound){ loop,
				     reporter,
				     network,
				     callers,
				     relay,
				     .owner = { &ctx->ports, loop, container,
						.shuns_shared =
							flags & B4NS_CONTAINER_NO_SHARED_PORTS },
				     .exports = flags & B4NS_CONTAINER_EXPORT,
				     .started = on_inbound_started,
				     .host_listener_closing = on_host_listener_closing };
	container->outbound = (struct outbound){ loop,
						 reporter,
						 network,
						 callers,
						 relay,
						 &ctx->redirects,
						 .direct_target = consult_probes,
						 .other_node = try_other_node };
	container->direct =
		(struct direct){ loop, reporter, network, callers, relay, inbound, &ctx->probes };
	container->departures = (struct departures){ &container->outbound, &ctx->directory };

	listeners_init(&container->listeners);
	network_init(network);
	inlet_init(&container->inlet);
	callers_init(callers);
	inbound_init(inbound);
	outbound_init(&container->outbound);
	direct_init(&container->direct);
	departures_init(&container->departures);
	nested_init(&container->nested);
}
