/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What a runtime asks of a CNI plugin, by versions 0.3.0 to 1.1.0 of the specification. */

#include "base/address.h"
#include "supervisor.h"

enum cni_command {
	CNI_ADD,
	CNI_DEL,
	CNI_CHECK,
	CNI_GC,
	CNI_STATUS,
	CNI_VERSION,
};

/* The specification's codes, and from 100 on ours. */
enum cni_error {
	CNI_OK,
	CNI_BAD_VERSION = 1,
	CNI_UNSUPPORTED_FIELD = 2,
	CNI_BAD_ENVIRONMENT = 4,
	CNI_IO_FAILURE = 5,
	CNI_BAD_JSON = 6,
	CNI_BAD_CONFIG = 7,
	CNI_TRY_AGAIN = 11,
	CNI_REFUSED = 100,
	CNI_LOST = 101,
};

/* From the oldest on, and ended by NULL. */
extern const char *const cni_versions[];

/* Each is NULL if it is not set. */
struct cni_environment {
	const char *command, *container, *interface, *netns, *args;
};

struct cni_port {
	struct ip address;
	bool has_address, is_udp;
	unsigned int host, container;
};

/* Start from all zeroes.  It borrows from the environment and from the configuration. */
struct cni_request {
	enum cni_command command;
	const char *version; /* for the reply; set even after an error */
	const char *netns;

	/* The supervisor's name for the attachment.  Those of one network end alike. */
	char id[PORTS_ID_MAX + 1];
	char network[sizeof(".cni01234567")];

	/* For ADD and CHECK. */
	char name[SHORT_NAME_MAX]; /* the pod's, or empty */
	struct json_object *previous;
	struct json_object *annotations; /* the pod's, or NULL */
	struct cni_port *ports;
	size_t n_ports;

	struct json_object *valid; /* for GC */
};

void cni_request_clear(struct cni_request *request);

/* @config may be NULL for VERSION. */
enum cni_error cni_request_read(struct cni_request *request,
				const struct cni_environment *environment,
				struct json_object *config, struct b4ns_error *err);

/* Whether GC is to remove what the supervisor knows as @id. */
bool cni_is_stale(const struct cni_request *request, const char *id);

/* The ports in the syntax of -p; *@ret is NULL if there are none.  Returns 0 or -ENOMEM. */
int cni_format_ports(const struct cni_request *request, char **ret);
