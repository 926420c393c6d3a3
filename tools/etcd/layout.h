/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The keys in etcd, below PREFIX/v1/.  OWNER tells supervisors apart, and is their lease.
 *
 *	nodes/OWNER                    = IP
 *	ports/CONTAINER_IP:PORT/OWNER  = NODE_IP:PORT
 *	pods/POD_IP/OWNER              = NODE_IP:PORT/KEY
 *	services/IP:PORT/BACKEND       = BACKEND_IP:PORT
 */

#include "base/address.h"
#include "util.h"

#define LAYOUT_SERVICES "services/"

#define LAYOUT_PREFIX_MAX 128
#define LAYOUT_ROOT_MAX (LAYOUT_PREFIX_MAX + sizeof("/v1/"))
#define LAYOUT_KEY_MAX 160 /* without the root */
#define LAYOUT_VALUE_MAX 96

/* As many targets as b4ns_redirect_set() takes. */
#define SERVICE_BACKENDS_MAX 256

enum item_kind {
	ITEM_NODE,
	ITEM_PORT,
	ITEM_SERVICE,
	ITEM_POD,
};

struct item {
	enum item_kind kind;
	struct endpoint dialled; /* not for a node; for a pod, without a port */
	struct endpoint target;	 /* for a node, without a port */
	const char *contact;	 /* a pod's whole value; borrowed */
};

/* These read an IP or IP:PORT that can stand in a key.  They return 0 or -EINVAL. */
int layout_parse_ip(const char *text, struct ip *ret, struct b4ns_error *err);
int layout_parse_endpoint(const char *text, struct endpoint *ret, struct b4ns_error *err);

/* Writes "PREFIX/v1/"; @prefix may be NULL.  Returns 0 or -EINVAL. */
int layout_root(const char *prefix, char root[LAYOUT_ROOT_MAX], struct b4ns_error *err);

/* With an empty @id, the key is the prefix of all that have the same kind and dialled endpoint. */
char *layout_key(const struct item *item, const char *id, char key[LAYOUT_KEY_MAX]);
char *layout_value(const struct item *item, char value[LAYOUT_VALUE_MAX]);

/* Returns 0 or -EINVAL. */
int layout_parse(const char *key, const char *value, struct item *ret, struct b4ns_error *err);
