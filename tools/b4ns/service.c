/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* b4ns service: edits the services in etcd. */

#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "jsonio.h"
#include "module.h"

static const char help[] =
	"Usage: b4ns service add --etcd URL ADDRESS:PORT=BACKEND[,BACKEND]...\n"
	"  or:  b4ns service remove --etcd URL ADDRESS:PORT[=BACKEND[,BACKEND]...]\n"
	"  or:  b4ns service list --etcd URL [--json]\n"
	"Edit the virtual addresses that containers on every node can dial.  A backend is the\n"
	"ADDRESS:PORT of a container or a host.  'add' keeps the backends that a service has.\n"
	"\n" CLUSTER_CLIENT_HELP "      --json                 list as JSON\n"
	"  -h, --help                 show this help\n"
	"\n"
	"$B4NS_ETCD stands in for --etcd.\n"
	"\n"
	"Examples:\n"
	"  export B4NS_ETCD=http://192.0.2.10:2379\n"
	"  b4ns service add 10.96.0.1:80=10.88.1.2:8080,10.88.2.2:8080\n"
	"  b4ns service remove 10.96.0.1:80=10.88.2.2:8080\n"
	"  b4ns service list\n";

struct listing {
	struct json_object *services; /* {"ADDRESS:PORT": [BACKEND, ...]} */
	bool failed;
};

static void on_backend(void *userdata, const char *service, const char *backend)
{
	struct listing *listing = userdata;

	if (!json_member(listing->services, service, json_type_array))
		json_set(listing->services, service, json_object_new_array());
	if (!json_push(json_member(listing->services, service, json_type_array),
		       json_object_new_string(backend)))
		listing->failed = true;
}

/* Each line is in the syntax of "add" and of --redirect. */
static void print_services(struct json_object *services)
{
	json_object_object_foreach(services, service, backends) {
		fputs(service, stdout);
		array_foreach(backend, backends)
			printf("%c%s", backend_index ? ',' : '=', json_object_get_string(backend));
		putchar('\n');
	}
}

static int list(const struct cluster_module *module, const struct cluster_options *options,
		bool json, struct b4ns_error *err)
{
	scoped_json services = json_object_new_object();
	struct listing listing = { services, !services };
	int r = module->service_list(options, on_backend, &listing, err);

	if (r < 0)
		return r;
	if (listing.failed)
		return fail(err, -ENOMEM, "out of memory");
	if (json)
		puts(json_object_to_json_string_ext(services, JSON_C_TO_STRING_PLAIN));
	else
		print_services(services);
	return 0;
}

/* The backends may follow the service after "=", or as further arguments. */
static int edit(const struct cluster_module *module, const struct cluster_options *options,
		bool add, char **words, struct b4ns_error *err)
{
	scoped_string backends = NULL;
	char *rest = words[0];
	const char *service = strsep(&rest, "=");
	int r = rest ? comma_list_append(&backends, rest) : 0;

	while (r == 0 && *++words)
		r = comma_list_append(&backends, *words + (**words == '='));
	if (r < 0)
		return fail(err, r, "out of memory");
	return (add ? module->service_add : module->service_remove)(options, service, backends,
								    err);
}

static int run(const struct cluster_options *options, bool json, char **words,
	       struct b4ns_error *err)
{
	const struct cluster_module *module;
	const char *action = words[0] ?: "";
	bool listing = !strcasecmp(action, "list"), add = !strcasecmp(action, "add");

	if (!listing && !add && strcasecmp(action, "remove") != 0)
		return fail(err, -EINVAL, "expected add, remove or list, not '%s'", action);
	if (listing && words[1])
		return fail(err, -EINVAL, "list takes no argument, but got '%s'", words[1]);
	if (!listing && !words[1])
		return fail(err, -EINVAL, "%s needs the service's ADDRESS:PORT", action);
	if (!options->endpoints)
		return fail(err, -EINVAL, "say where etcd is, with --etcd URL or $B4NS_ETCD");
	module = cluster_load(err);
	if (!module)
		return -ENOPKG;
	return listing ? list(module, options, json, err)
		       : edit(module, options, add, words + 1, err);
}

int command_service(int argc, char **argv)
{
	static const struct option long_options[] = {
		CLUSTER_CLIENT_OPTIONS,
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	struct cluster_options options = { .endpoints = getenv("B4NS_ETCD") };
	struct b4ns_error err;
	bool json = false;
	int option, r;

	while ((option = getopt_long(argc, argv, "h", long_options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return 0;
		}
		if (option == 'j')
			json = true;
		else if (!cluster_option(&options, option, optarg))
			return EXIT_USAGE;
	}
	r = run(&options, json, argv + optind, &err);
	if (r == 0)
		return 0;
	log_error("%s", err.message);
	return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}
