/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/overlay.h"

/* The way between a pod and another node's pod, through this node. */
struct crossing {
	struct view *node;
	struct ip pod;
	const struct device *inner, *overlay; /* the node's */
};

/* The node's end of the pod's veth, or the bridge that it is in. */
static int find_inner(struct view *view, const struct endpoint *remote, struct crossing *crossing)
{
	const struct devices *devices = &crossing->node->devices;
	const struct device *veth, *peer;
	struct route route;
	int r = route_look_up(view->rtnl, &(struct route_query){ *remote }, &route);

	veth = r < 0 ? NULL : devices_find(&view->devices, route.device);
	peer = veth ? devices_find(devices, veth->peer) : NULL;
	crossing->inner = peer && peer->master ? devices_find(devices, peer->master) : peer;
	return r;
}

/* The device by which the node forwards what comes by @in. The kernel checks the source too. */
static const struct device *forwards(struct view *node, const struct device *in,
				     const struct ip *from, const struct endpoint *to)
{
	struct route_query query = { *to, from, in->index };
	struct route route;

	return route_look_up(node->rtnl, &query, &route) == 0 && route.type == ROUTE_UNICAST
		       ? devices_find(&node->devices, route.device)
		       : NULL;
}

static enum b4ns_reason cross(struct network *network, struct view *view, uint16_t port,
			      const struct endpoint *remote, struct crossing *ret)
{
	struct survey survey;
	const struct hop *pod = &survey.facts.hops[0], *node = pod + 1;
	int r = network_refresh(network, view)
			?: survey_take(network, view, &(struct journey){ *remote }, &survey);

	if (r != 0)
		return reason_of_error(r);
	if (subnets_contain(&network->settings.ignored, &remote->ip))
		return B4NS_REASON_IGNORED;
	if (pod->next != NEXT_NAMESPACE || survey.facts.n_hops < 2)
		return B4NS_REASON_OTHER_DEVICE;
	/* Cilium's policies, for one, are programs on the devices. */
	if (node->restricts || pod->restricts)
		return B4NS_REASON_RESTRICTED;

	*ret = (struct crossing){ survey.views[1], survey.source };
	if (find_inner(view, remote, ret) == 0 && ret->inner)
		ret->overlay = forwards(ret->node, ret->inner, &ret->pod, remote);
	if (!ret->overlay || ret->overlay->kind != DEVICE_OVERLAY ||
	    forwards(ret->node, ret->overlay, &remote->ip, &(struct endpoint){ ret->pod, port }) !=
		    ret->inner)
		return B4NS_REASON_OTHER_DEVICE;
	return B4NS_REASON_NONE;
}

/* A connection that is masqueraded would show the server another client. */
static enum b4ns_reason judge(const struct crossing *crossing, struct transit transit)
{
	return view_judge(crossing->node, transit) == PASSAGE_OPEN ? B4NS_REASON_NONE
								   : B4NS_REASON_FIREWALL;
}

enum b4ns_reason overlay_judge_departure(struct network *network, struct view *view,
					 const struct endpoint *server, struct ip *client)
{
	struct crossing crossing = { 0 };
	enum b4ns_reason reason = cross(network, view, 0, server, &crossing);

	*client = crossing.pod;
	return reason
		       ?: judge(&crossing, (struct transit){ IPPROTO_TCP,
							     { crossing.pod },
							     *server,
							     crossing.inner,
							     crossing.overlay });
}

enum b4ns_reason overlay_judge_arrival(struct network *network, const struct endpoint *client,
				       const struct endpoint *server)
{
	struct crossing crossing = { 0 };
	enum b4ns_reason reason = cross(network, network->own, server->port, client, &crossing);

	if (!reason && !ip_equal(&crossing.pod, &server->ip))
		return B4NS_REASON_OTHER_DEVICE;
	return reason
		       ?: judge(&crossing, (struct transit){ IPPROTO_TCP,
							     { client->ip },
							     *server,
							     crossing.overlay,
							     crossing.inner });
}
