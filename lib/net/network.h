/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A container's namespaces, and the answers that they have given. */

#include "base/loop.h"
#include "base/subnets.h"
#include "net/netns.h"
#include "net/silence.h"
#include "net/survey.h"
#include "report/report.h"

/* What the embedder has asked for. It is constant once the container has a listener. */
struct network_settings {
	bool nested;
	struct subnets ignored;
	struct ip source[2]; /* by family; the wildcard if none was given */
	char uplink[DEVICE_NAME_SIZE];
};

struct network {
	struct loop *loop;
	struct reporter *reporter;
	void (*attached)(struct network *network); /* @own has been set */
	void (*changed)(struct network *network);  /* open connections may have lost their way */
	struct network_settings settings;

	pthread_mutex_t lock;
	struct ip address[2]; /* by family, under the lock; the wildcard if there is none */

	struct view *own; /* NULL until the container is attached */
	struct view *host;
	int pending; /* the container's namespace, while we cannot yet look into it */
	pid_t pid;   /* a process in it, while we cannot even open it */
	bool is_host, denied;
	struct list views;
	int notices; /* an epoll */

	uint64_t generation;
	struct remembered *answers;
	struct tracking tracking;
	struct silence silence;

	uint64_t shared;  /* the reading of @own that @address is from */
	uint64_t epoch;	  /* counts the calls of @changed, from 1 */
	bool asked;	  /* a host socket may have been handed out since the last of those */
	bool upset;	  /* one is due */
	bool uses_legacy; /* the container has been seen to replace a table of legacy iptables */
	bool restless;	  /* there has been a further change since @settle was started */
	int delays;
	int64_t upset_at;
	struct watch notified;
	struct timer settle, tidy, expected;
	struct spares spares[2]; /* by family */
};

struct answer {
	enum b4ns_reason reason;
	int device;	       /* the host's, if @reason is B4NS_REASON_NONE */
	struct ip source;      /* the address that the container would use */
	struct ip host_source; /* and that which a host socket would, for an outbound connection */
};

void network_init(struct network *network);
void network_clear(struct network *network);

/* Takes @netns, which is that of @pid, or negative if it could not be opened. */
void network_attach(struct network *network, pid_t pid, int netns);
void network_attach_by_caller(struct network *network, pid_t tid);

/* Takes *@netns on success. */
int network_add_view(struct network *network, int *netns, struct view **ret);

/* The namespace of a container's socket, or of a caller, if it is one that we serve. */
enum b4ns_reason network_view_of_socket(struct network *network, int fd, uint64_t cookie,
					struct view **ret);
enum b4ns_reason network_view_of_task(struct network *network, pid_t tid, struct view **ret);

/* The container's address as it was last seen, or the wildcard. Any thread. */
struct ip network_address(struct network *network, int family);

/* Each of the following takes in every change that was made before the call. */

int network_refresh(struct network *network, struct view *view);

/* Whether a connection from @view to @to may be a host socket. @fd is its socket, or -1. */
struct answer network_ask(struct network *network, struct view *view, const struct endpoint *to,
			  int fd, int family);

/* The same for the container and a client, which may be the host itself, on the host socket @fd. */
struct answer network_ask_client(struct network *network, const struct endpoint *client, int fd);

/* Whether @view may have host sockets at all. */
enum b4ns_reason network_restriction(struct network *network, struct view *view);

/* Whether the container has a netfilter rule or IPsec policy, Docker's for DNS aside; true if in doubt. */
bool network_has_rules(struct network *network);

/* Whether the rules and routes on the way would let a new connection to @to pass. */
bool network_passes(struct network *network, struct view *view, const struct endpoint *to);

/* An open connection on a host socket. */
struct connection {
	struct journey journey;
	bool may_be_nearby; /* see decide_carried() */
	bool is_connecting;
	int device; /* its seal, or 0 */
	struct endpoint real_peer;
	struct ip real_source;
};

/* Whether it may go on. It does if we cannot tell for lack of resources. */
bool network_still_carries(struct network *network, struct view *view,
			   const struct connection *connection);

/* Has @changed called, once things have settled. */
void network_upset(struct network *network);

/* A connection was judged at or after @asked_at. Things may have changed since. */
void network_handed_over(struct network *network, int64_t asked_at);

/* Legacy iptables is about to change, of which no notice will come. */
void network_expect_change(struct network *network);

int network_ask_host(struct network *network, const struct endpoint *to, struct host_route *ret);

/* The container's address, at which its published ports lead in; or NULL. */
const struct device_address *network_own_address(struct network *network, int family,
						 bool link_local);

/* The host's address towards the outside, or NULL. */
const struct device_address *network_host_address(struct network *network, int family);

/* A new, non-blocking TCP socket of @view's namespace. */
int network_socket(struct network *network, struct view *view, int family);

/* An address that only a default route covers. Nothing is ever sent to it. */
struct ip network_far_away(int family);
