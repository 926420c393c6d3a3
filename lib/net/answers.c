/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Answering whether a connection may be a host socket, and remembering that until the next change. */

#include "net/network.h"

#include <sys/stat.h>

#include "base/map.h"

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
	struct view *views[HOPS_MAX];
};

struct ip network_far_away(int family)
{
	/* RFC 7600's dummy address, and the first of IPv6's global ones. */
	return ip_from_data(family, family == AF_INET ? (uint8_t[16]){ 192, 0, 0, 8 }
						      : (uint8_t[16]){ 0x20, [15] = 1 });
}

static enum b4ns_reason legacy_reason(struct view *view, int family)
{
	int r = legacy_in_use(&view->legacy, view->netns, family);

	return r < 0 ? reason_of_error(r) : r > 0 ? B4NS_REASON_FIREWALL : B4NS_REASON_NONE;
}

static int recall(struct network *network, const struct question *question,
		  const struct remembered **ret)
{
	struct remembered *entry;
	int64_t now = time_now();
	struct survey survey;
	int r;

	if (!network->answers && !(network->answers = calloc(ANSWERS, sizeof(*entry))))
		return -ENOMEM;
	*ret = entry = &network->answers[hash_bytes(0, question, sizeof(*question)) % ANSWERS];
	if (entry->generation == network->generation && now < entry->expiry &&
	    entry->question.view == question->view && entry->question.uid == question->uid &&
	    endpoint_equal(&entry->question.to, &question->to))
		return 0;

	r = survey_take(network, question->view, &question->to,
			question->uid == (uid_t)-1 ? NULL : &question->uid, &survey);
	if (r < 0)
		return r;
	*entry = (struct remembered){ *question,
				      network->generation,
				      now + ANSWER_LIFE,
				      { decide(&survey.facts), survey.facts.host.device,
					survey.source, survey.facts.host.source } };
	memcpy(entry->views, survey.views, sizeof(entry->views));
	return 0;
}

struct answer network_ask(struct network *network, struct view *view, const struct endpoint *to,
			  int fd, int family)
{
	const struct remembered *entry = NULL;
	struct question question;
	struct answer answer;
	struct stat info;
	int r;

	if (!ip_is_routable(&to->ip))
		return (struct answer){ B4NS_REASON_LOCAL,
					.source = ip_loopback(ip_family(&to->ip)) };
	r = network_refresh(network, view);
	memset(&question, 0, sizeof(question));
	question.view = view;
	question.to = *to;
	question.uid =
		view->routes.by_uid && fd >= 0 && fstat(fd, &info) == 0 ? info.st_uid : (uid_t)-1;
	r = r ?: recall(network, &question, &entry);
	if (r != 0)
		return (struct answer){ reason_of_error(r), .source = ip_any(ip_family(&to->ip)) };

	answer = entry->answer;
	for (size_t i = 0; i < HOPS_MAX && entry->views[i] && !answer.reason; i++)
		answer.reason = legacy_reason(entry->views[i], family);
	if (!answer.reason && subnets_contain(&network->settings.ignored, &to->ip))
		answer.reason = B4NS_REASON_IGNORED;
	return answer;
}

struct answer network_ask_client(struct network *network, const struct endpoint *client)
{
	struct view *own = network->own;
	struct answer answer = network_ask(network, own, client, -1, ip_family(&client->ip));
	struct endpoint anywhere = { network_far_away(AF_INET) };
	struct host_route host;

	if (answer.reason != B4NS_REASON_LOCAL && answer.reason != B4NS_REASON_ON_LINK &&
	    answer.reason != B4NS_REASON_OTHER_NETWORK)
		return answer;
	/* The address means something else in the container, but the client did come from outside. */
	answer = network_ask(network, own, &anywhere, -1, AF_INET);
	if (answer.reason)
		return answer;
	if (subnets_contain(&network->settings.ignored, &client->ip))
		return (struct answer){ B4NS_REASON_IGNORED };
	if (network_ask_host(network, client, &host) < 0)
		return (struct answer){ B4NS_REASON_RESOURCES };
	return (struct answer){ decide_host(&host), host.device };
}

enum b4ns_reason network_restriction(struct network *network, struct view *view)
{
	int r = network_refresh(network, view);
	struct hop hop = survey_restrictions(view);

	if (r < 0)
		return reason_of_error(r);
	return decide_restriction(&hop, false) ?: legacy_reason(view, AF_INET6);
}

int network_ask_host(struct network *network, const struct endpoint *to, struct host_route *ret)
{
	return network_refresh(network, network->host) ?: survey_host(network, to, NULL, ret);
}
