/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Answering whether a connection may be a host socket, and remembering that until the next change. */

#include "net/network.h"

#include <sys/stat.h>

#include "base/map.h"
#include "base/socket.h"
#include "net/hostroute.h"

#define ANSWERS 128

/* Notices are the rule. This covers what sends none, such as a route that expires. */
#define ANSWER_LIFE SEC

struct remembered {
	struct question {
		struct view *view;
		struct endpoint to;
		uid_t uid;
	} question;
	uint64_t generation;
	int64_t expiry;
	struct answer answer;
	int64_t scouted_until;
	bool traced, passes; /* learned on demand */
	struct view *views[HOPS_MAX];
};

struct ip network_far_away(int family)
{
	/* RFC 7600's dummy address, and the first of IPv6's global ones. */
	return ip_from_data(family, family == AF_INET ? (uint8_t[16]){ 192, 0, 0, 8 }
						      : (uint8_t[16]){ 0x20, [15] = 1 });
}

static enum b4ns_reason legacy_reason(struct network *network, struct view *const *views,
				      size_t count, int family)
{
	struct legacy_query query = { family, network->uses_legacy };
	int r = 0;

	for (size_t i = 0; i < count && views[i] && r == 0; i++) {
		bool had_rules = views[i]->legacy.has_rules;

		r = legacy_in_use(&views[i]->legacy, views[i]->netns, &query);
		/* They were made from outside the filter, so this is the first that we hear of them. */
		if (r > 0 && !had_rules)
			network_upset(network);
	}
	return r < 0 ? reason_of_error(r) : r > 0 ? B4NS_REASON_FIREWALL : B4NS_REASON_NONE;
}

/* An AF_INET6 socket reaches both families, so an engine's rules for either count. */
static int ask_other_family(struct network *network, struct view *view, int family,
			    enum b4ns_reason *reason)
{
	struct journey journey = { { network_far_away(family == AF_INET ? AF_INET6 : AF_INET) } };
	struct survey survey;
	int r = survey_take(network, view, &journey, &survey);

	if (r == 0 && decide(&survey.facts) == B4NS_REASON_FIREWALL)
		*reason = B4NS_REASON_FIREWALL;
	return r;
}

/* What no route shows: the host's NAT, and the way by which replies come back. */
static enum b4ns_reason scout(struct network *network, struct remembered *entry, int64_t now)
{
	const struct endpoint *to = &entry->question.to;
	int family = ip_family(&to->ip), r = 0;
	struct errand errand = { *to, network->settings.source[family_index(family)],
				 entry->answer.device };
	bool tracks;

	if (silence_covers(&network->silence, &to->ip, errand.device) ||
	    silence_suspects(&network->silence, errand.device))
		return B4NS_REASON_ASYMMETRIC_ROUTE;
	if (now < entry->scouted_until)
		return B4NS_REASON_NONE;
	tracks = host_tracks_connections(&network->tracking, family);
	if (tracks && (r = scout_finds_diversion(&errand)) < 0)
		return reason_of_error(r);
	entry->scouted_until = now + SCOUT_LIFE;
	if (r > 0)
		return entry->answer.reason = B4NS_REASON_HOST_NAT;
	if (tracks || devices_have_several_ways_in(&network->host->devices))
		silence_watch(&network->silence, &errand, entry->expiry);
	return B4NS_REASON_NONE;
}

static struct question question_of(struct view *view, const struct endpoint *to, int fd)
{
	struct stat info;
	bool by_uid = view->routes.by_uid && fd >= 0 && fstat(fd, &info) == 0;

	return (struct question){ view, *to, by_uid ? info.st_uid : (uid_t)-1 };
}

static int recall(struct network *network, const struct question *question, int64_t now,
		  struct remembered **ret)
{
	struct journey journey = { question->to,
				   .uid = question->uid == (uid_t)-1 ? NULL : &question->uid };
	enum b4ns_reason reason;
	struct remembered *entry;
	struct survey survey;
	int r;

	if (!network->answers && !(network->answers = calloc(ANSWERS, sizeof(*entry))))
		return -ENOMEM;
	*ret = entry = &network->answers[hash_bytes((uintptr_t)question->view + question->uid,
						    &question->to, sizeof(question->to)) %
					 ANSWERS];
	if (entry->generation == network->generation && now < entry->expiry &&
	    entry->question.view == question->view && entry->question.uid == question->uid &&
	    endpoint_equal(&entry->question.to, &question->to))
		return 0;

	r = survey_take(network, question->view, &journey, &survey);
	if (r < 0)
		return r;
	reason = decide(&survey.facts);
	if (!reason && survey.facts.n_hops > 1 &&
	    (r = ask_other_family(network, question->view, ip_family(&question->to.ip), &reason)) <
		    0)
		return r;
	*entry = (struct remembered){ *question,
				      network->generation,
				      now + ANSWER_LIFE,
				      { reason, survey.facts.host.device, survey.source,
					survey.facts.host.source } };
	memcpy(entry->views, survey.views, sizeof(entry->views));
	return 0;
}

struct answer network_ask(struct network *network, struct view *view, const struct endpoint *to,
			  int fd, int family)
{
	struct remembered *entry = NULL;
	int64_t now = time_now();
	struct question question;
	struct answer answer;
	int r;

	if (!ip_is_routable(&to->ip))
		return (struct answer){ B4NS_REASON_LOCAL,
					.source = ip_loopback(ip_family(&to->ip)) };
	r = network_refresh(network, view);
	question = question_of(view, to, fd);
	r = r ?: recall(network, &question, now, &entry);
	if (r != 0)
		return (struct answer){ reason_of_error(r), .source = ip_any(ip_family(&to->ip)) };

	answer = entry->answer;
	/* Some callers go on to ask the host about another source or address. */
	if (!answer.reason || reason_is_hosts(answer.reason))
		answer.reason =
			legacy_reason(network, entry->views, HOPS_MAX, family) ?: answer.reason;
	if (!answer.reason && subnets_contain(&network->settings.ignored, &to->ip))
		answer.reason = B4NS_REASON_IGNORED;
	if (!answer.reason && fd >= 0)
		answer.reason = scout(network, entry, now);
	return answer;
}

struct answer network_ask_client(struct network *network, const struct endpoint *client, int fd)
{
	struct view *own = network->own;
	struct answer answer = network_ask(network, own, client, -1, ip_family(&client->ip));
	struct endpoint anywhere = { network_far_away(AF_INET) }, dialled;
	bool by_source = network->host->routes.by_source;
	struct host_route host;

	/* The address means something else in the container, but the client did come from outside. */
	if (answer.reason == B4NS_REASON_LOCAL || answer.reason == B4NS_REASON_ON_LINK ||
	    answer.reason == B4NS_REASON_OTHER_NETWORK)
		answer = network_ask(network, own, &anywhere, -1, AF_INET);
	else if (!by_source)
		return answer;
	if (answer.reason && !reason_is_hosts(answer.reason))
		return answer;
	if (subnets_contain(&network->settings.ignored, &client->ip))
		return (struct answer){ B4NS_REASON_IGNORED };
	/* Replies come from the address that the client dialled, and a policy rule may go by that. */
	by_source = by_source && socket_local(fd, &dialled) >= 0;
	if (host_route_find(network->host, client, by_source ? &dialled.ip : NULL, &host) < 0)
		return (struct answer){ B4NS_REASON_RESOURCES };
	return (struct answer){ decide_host(&host), host.device };
}

enum b4ns_reason network_restriction(struct network *network, struct view *view)
{
	struct endpoint anywhere = { network_far_away(AF_INET) };
	int r = network_refresh(network, view);
	struct hop hop = survey_restrictions(view);
	enum b4ns_reason reason;

	if (r < 0)
		return reason_of_error(r);
	reason = decide_restriction(&hop, false)
			 ?: network_ask(network, view, &anywhere, -1, AF_INET6).reason;
	if (reason == B4NS_REASON_FIREWALL || reason == B4NS_REASON_RESTRICTED)
		return reason;
	return reason ? legacy_reason(network, &view, 1, AF_INET6) : B4NS_REASON_NONE;
}

bool network_has_rules(struct network *network)
{
	struct view *own = network->own;

	return !own || network_refresh(network, own) < 0 || survey_restrictions(own).firewall ||
	       legacy_reason(network, &own, 1, AF_INET6);
}

bool network_passes(struct network *network, struct view *view, const struct endpoint *to)
{
	struct question question = question_of(view, to, -1);
	struct journey journey = { *to, .to_the_end = true };
	struct remembered *entry = NULL;
	struct survey survey;

	if (network_refresh(network, view) < 0 ||
	    recall(network, &question, time_now(), &entry) != 0)
		return false;
	if (!entry->traced && survey_take(network, view, &journey, &survey) == 0) {
		entry->traced = entry->passes = true;
		for (size_t i = 0; i < survey.facts.n_hops; i++)
			entry->passes &= survey.facts.hops[i].passage >= PASSAGE_OPEN;
	}
	return entry->passes;
}

bool network_still_carries(struct network *network, struct view *view,
			   const struct connection *connection)
{
	const struct endpoint *peer = &connection->real_peer;
	struct survey survey;
	int r = view_refresh(view) ?: survey_take(network, view, &connection->journey, &survey);

	if (r != 0)
		return r != -E2BIG;
	for (size_t i = 0; i < survey.facts.n_hops; i++)
		if (survey.views[i]->rules_error == -EINTR)
			return true;
	if (!decide_carried(&survey.facts, connection->may_be_nearby))
		return false;
	if (connection->is_connecting &&
	    silence_covers(&network->silence, &peer->ip, connection->device))
		return false;
	return !connection->device ||
	       host_route_holds(network->host, peer, &connection->real_source, connection->device);
}

int network_ask_host(struct network *network, const struct endpoint *to, struct host_route *ret)
{
	return network_refresh(network, network->host)
		       ?: host_route_find(network->host, to, NULL, ret);
}
