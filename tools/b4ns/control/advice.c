/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "advice.h"

#include "fields.h"

/* By name, since the supervisor may be of another version.  Any other reason means "slow". */
static const struct advice {
	const char *reason;
	enum outcome outcome;
	const char *remedy;
} table[] = {
	{ "local", OUTCOME_USUAL },
	{ "on-link", OUTCOME_USUAL },
	{ "other-network", OUTCOME_USUAL },
	{ "no-route", OUTCOME_USUAL },
	{ "internal-network", OUTCOME_USUAL },
	{ "host-network", OUTCOME_USUAL },
	{ "ignored", OUTCOME_USUAL },
	{ "policy", OUTCOME_USUAL },
	{ "ipv6-client", OUTCOME_RELAYED },
	{ "loopback-client", OUTCOME_RELAYED },
	{ "graft", OUTCOME_RELAYED },
	{ "udp", OUTCOME_RELAYED },
	{ "no-uplink", OUTCOME_SLOW,
	  "give the container a network that leads to pasta or slirp4netns" },
	{ "uplink-options", OUTCOME_SLOW,
	  "drop that option of pasta or slirp4netns, unless you need it" },
	{ "firewall", OUTCOME_SLOW,
	  "none is needed if the rules are meant to apply; else remove them" },
	{ "other-namespace", OUTCOME_SLOW,
	  "give the container the annotation bypass4netns.nested=true" },
	{ "host-route", OUTCOME_SLOW, "run 'b4ns check', which names the route" },
	{ "host-tunnel", OUTCOME_SLOW, "none is needed if it is meant to use the VPN" },
	{ "host-nat", OUTCOME_SLOW, "none is needed if the host's rule is meant for it" },
	{ "asymmetric-route", OUTCOME_SLOW,
	  "route both directions of a connection by the same device of the host" },
	{ "bound", OUTCOME_SLOW, "do not have the program choose a source port or device" },
	{ "socket-option", OUTCOME_SLOW,
	  "run the program under 'b4ns trace', which names the option" },
	{ "no-access", OUTCOME_SLOW, "run 'b4ns check', which names the setting" },
	{ "resources", OUTCOME_SLOW,
	  "raise the supervisor's limit on open files, or the host's range of ports" },
	{ "accept-untrapped", OUTCOME_SLOW,
	  "start the container with its ports after 'b4ns setup', on Linux 5.19 or later; a server that "
	  "accepts through io_uring is always relayed" },
	{ "node-silent", OUTCOME_SLOW, "let the nodes reach each other's --pod-port" },
	{ "no-listener", OUTCOME_REFUSED,
	  "have the server listen on 0.0.0.0, not on 127.0.0.1, if it is running" },
};

static const struct advice *find(struct json_object *row)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (!strcmp(table[i].reason, text_at(row, "reason")))
			return &table[i];
	return NULL;
}

enum outcome advice_outcome(struct json_object *row)
{
	const struct advice *advice = find(row);
	const char *path = text_at(row, "path");

	if (strstr(path, "refused"))
		return OUTCOME_REFUSED;
	if (!*text_at(row, "reason"))
		return strstr(path, "relayed") ? OUTCOME_RELAYED : OUTCOME_FAST;
	if (advice && advice->outcome == OUTCOME_USUAL && strstr(path, "relayed"))
		return OUTCOME_RELAYED;
	return advice ? advice->outcome : OUTCOME_SLOW;
}

const char *advice_remedy(struct json_object *row)
{
	const struct advice *advice = find(row);

	return advice ? advice->remedy : NULL;
}
