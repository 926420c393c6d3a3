/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * What a tool needs to join a cluster.  The etcd client itself is a module that is loaded on
 * demand, because libcurl and its TLS library outweigh the whole supervisor.
 */

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

#include <bypass4netns.h>

/* The strings are borrowed, and must outlive the cluster. */
struct cluster_options {
	const char *endpoints;
	const char *cacert;
	const char *cert;
	const char *key;
	const char *prefix;
	const char *ttl;
	const char *node_address;
	const char *pod_port;
	/* The operator's own "ADDRESS:PORT=TARGET" entries, which etcd never overrides. */
	const char *const *redirects;
	size_t n_redirects;
};

enum {
	CLUSTER_OPTION_ENDPOINTS = 0x4000,
	CLUSTER_OPTION_CACERT,
	CLUSTER_OPTION_CERT,
	CLUSTER_OPTION_KEY,
	CLUSTER_OPTION_PREFIX,
	CLUSTER_OPTION_TTL,
	CLUSTER_OPTION_NODE_ADDRESS,
	CLUSTER_OPTION_POD_PORT,
};

/* clang-format off */
#define CLUSTER_CLIENT_OPTIONS \
	{ "etcd", required_argument, NULL, CLUSTER_OPTION_ENDPOINTS }, \
	{ "etcd-cacert", required_argument, NULL, CLUSTER_OPTION_CACERT }, \
	{ "etcd-cert", required_argument, NULL, CLUSTER_OPTION_CERT }, \
	{ "etcd-key", required_argument, NULL, CLUSTER_OPTION_KEY }, \
	{ "etcd-prefix", required_argument, NULL, CLUSTER_OPTION_PREFIX }
#define CLUSTER_OPTIONS \
	CLUSTER_CLIENT_OPTIONS, \
	{ "etcd-ttl", required_argument, NULL, CLUSTER_OPTION_TTL }, \
	{ "node-address", required_argument, NULL, CLUSTER_OPTION_NODE_ADDRESS }, \
	{ "pod-port", required_argument, NULL, CLUSTER_OPTION_POD_PORT }
/* clang-format on */

#define CLUSTER_CLIENT_HELP \
	"      --etcd URL[,URL]       the members of the etcd cluster\n" \
	"      --etcd-cacert FILE     trust this certificate authority\n" \
	"      --etcd-cert FILE       present this client certificate\n" \
	"      --etcd-key FILE        its private key\n" \
	"      --etcd-prefix KEY      where our keys live (default: /bypass4netns)\n"
#define CLUSTER_HELP \
	CLUSTER_CLIENT_HELP \
	"      --etcd-ttl SECONDS     how long a dead node's entries last (default: 10)\n" \
	"      --node-address IP      the address at which other nodes reach this one\n" \
	"      --pod-port PORT        where they reach its pods (default: any free port)\n"

struct cluster;

/* Takes a result of getopt_long(); returns false if it is not one of CLUSTER_OPTIONS. */
bool cluster_option(struct cluster_options *options, int option, const char *argument);

/*
 * Checks the options, and loads the module if they name a cluster.  It starts no thread, so the
 * caller may fork afterwards.
 */
int cluster_check(const struct cluster_options *options, struct b4ns_error *err);

/*
 * Starts two threads, with all signals blocked, that keep @ctx and etcd in step.  It waits half a
 * second at most for the first table.  Without --etcd, *@ret is NULL, which the calls below accept.
 */
int cluster_start(const struct cluster_options *options, struct b4ns_ctx *ctx, b4ns_log_fn log,
		  void *userdata, struct cluster **ret, struct b4ns_error *err);

/*
 * Call from the change callback; and with NULL after publishing or releasing ports and after
 * freeing a container.  Any thread; never waits for etcd.
 */
void cluster_changed(struct cluster *cluster, struct b4ns_container *container);

/* Call before freeing @container.  Any thread. */
void cluster_forget(struct cluster *cluster, struct b4ns_container *container);

/* Withdraws this supervisor's entries and frees @cluster.  Call before b4ns_ctx_free(). */
void cluster_stop(struct cluster *cluster);
