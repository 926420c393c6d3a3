/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cluster.h"

#include <dlfcn.h>
#include <string.h>

#include "module.h"
#include "util.h"

struct cluster {
	const struct cluster_module *module;
	struct member *member;
};

bool cluster_option(struct cluster_options *options, int option, const char *argument)
{
	const char **fields[] = {
		&options->endpoints, &options->cacert, &options->cert,	       &options->key,
		&options->prefix,    &options->ttl,    &options->node_address, &options->pod_port,
	};

	if (option < CLUSTER_OPTION_ENDPOINTS || option > CLUSTER_OPTION_POD_PORT)
		return false;
	*fields[option - CLUSTER_OPTION_ENDPOINTS] = argument;
	return true;
}

const struct cluster_module *cluster_load(struct b4ns_error *err)
{
	const struct cluster_module *module;
	void *handle = dlopen(MODULE_PATH, RTLD_NOW | RTLD_NODELETE);

	if (!handle) {
		error_format(err, "--etcd needs the etcd module (meson option 'etcd'): %s",
			     dlerror());
		return NULL;
	}
	module = dlsym(handle, "b4ns_cluster_module");
	dlclose(handle);
	if (!module || strcmp(module->version, PROJECT_VERSION) != 0) {
		error_format(err, "%s is not of version %s", MODULE_PATH, PROJECT_VERSION);
		return NULL;
	}
	return module;
}

int cluster_check(const struct cluster_options *options, struct b4ns_error *err)
{
	const struct cluster_module *module;

	if (!options->endpoints) {
		if (options->node_address)
			return fail(err, -EINVAL, "--node-address needs --etcd URL");
		if (options->pod_port)
			return fail(err, -EINVAL, "--pod-port needs --etcd URL");
		if (options->cacert || options->cert || options->key || options->prefix ||
		    options->ttl)
			return fail(err, -EINVAL, "the --etcd-* options need --etcd URL");
		return 0;
	}
	if (!options->node_address)
		return fail(err, -EINVAL,
			    "--etcd needs --node-address IP, at which other nodes reach this one");
	module = cluster_load(err);
	return module ? module->check(options, err) : -ENOPKG;
}

int cluster_start(const struct cluster_options *options, struct b4ns_ctx *ctx, b4ns_log_fn log,
		  void *userdata, struct cluster **ret, struct b4ns_error *err)
{
	struct cluster *cluster;
	int r = cluster_check(options, err);

	if (r < 0)
		return r;
	if (!options->endpoints) {
		*ret = NULL;
		return 0;
	}
	cluster = calloc(1, sizeof(*cluster));
	if (!cluster)
		return fail(err, -ENOMEM, "out of memory");
	cluster->module = cluster_load(err);
	r = cluster->module
		    ? cluster->module->start(options, ctx, log, userdata, &cluster->member, err)
		    : -ENOPKG;
	if (r < 0) {
		free(cluster);
		return r;
	}
	*ret = cluster;
	return 0;
}

void cluster_changed(struct cluster *cluster, struct b4ns_container *container)
{
	if (cluster)
		cluster->module->changed(cluster->member, container);
}

void cluster_forget(struct cluster *cluster, struct b4ns_container *container)
{
	if (cluster)
		cluster->module->forget(cluster->member, container);
}

void cluster_stop(struct cluster *cluster)
{
	if (cluster)
		cluster->module->stop(cluster->member);
	free(cluster);
}
