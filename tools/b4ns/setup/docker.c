/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Docker has one file of settings, so this edits daemon.json, and keeps a copy of what was there. */

#include "engine.h"
#include "files.h"

#define DEFAULT "default-runtime"
#define PROXY "userland-proxy-path"

/*
 * A container keeps the name of its runtime for life.  This is Docker's second name for runc, and
 * may be redefined, so containers that are made under it still start after --undo.
 */
#define STOCK_RUNTIME "io.containerd.runc.v2"

/* Docker 28 made RootlessKit's proxy needless, and looks for its own in these folders first. */
#define PROXY_CHOICE \
	"case $* in\n" \
	"*-use-listen-fd*)\n" \
	"\tPATH=/usr/local/libexec/docker:/usr/libexec/docker:/usr/local/lib/docker:/usr/lib/docker:/usr/local/libexec:/usr/libexec:$PATH\n" \
	"\tset -- docker-proxy \"$@\" ;;\n" \
	"*) set -- rootlesskit-docker-proxy \"$@\" ;;\n" \
	"esac"

/* A file of settings. */
struct file {
	char *path;
	char *text; /* NULL if it is missing */
	struct json_object *settings;
};

static void file_clear(struct file *file)
{
	free(file->path);
	free(file->text);
	json_object_put(file->settings);
}

#define scoped_file __attribute__((cleanup(file_clear))) struct file

/* json-c also takes comments and the like, which Docker does not, and a rewrite would lose. */
static bool is_strict_json(const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	scoped_json value = NULL;

	if (!tokener)
		return false;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	value = json_tokener_parse_ex(tokener, text + strcspn(text, "{"), -1);
	json_tokener_free(tokener);
	return value;
}

static int file_load(struct file *file, struct b4ns_error *err)
{
	int r = file_read(file->path, &file->text, err);

	if (r == -ENOENT || (r == 0 && !file->text[strspn(file->text, BLANKS)])) {
		file->settings = new_object();
		return 0;
	}
	r = r ?: json_parse(file->text, strlen(file->text), file->path, &file->settings, err);
	if (r == 0 && !is_strict_json(file->text))
		return fail(err, -EINVAL, "%s: not JSON: look for a comment or a stray comma",
			    file->path);
	if (r == 0 && member(file->settings, "runtimes") &&
	    !json_member(file->settings, "runtimes", json_type_object))
		return fail(err, -EINVAL, "%s: \"runtimes\" is not an object", file->path);
	return r;
}

static bool is_ours(const struct setup *setup, struct json_object *object, const char *key)
{
	const char *path = json_member_string(object, key);

	return path && !strncmp(path, setup->scripts, strlen(setup->scripts));
}

static void restore(struct json_object *object, struct json_object *before, const char *key)
{
	if (member(before, key))
		member_set(object, key, new_copy(member(before, key)));
	else
		json_object_object_del(object, key);
}

/* Takes our changes out of @settings, and leaves those that the user has made since. */
static void revert(const struct setup *setup, struct json_object *settings,
		   struct json_object *before)
{
	struct json_object *runtimes = member(settings, "runtimes");

	if (is_ours(setup, settings, PROXY))
		restore(settings, before, PROXY);
	if (!runtimes)
		return;

	json_object_object_foreach(runtimes, name, runtime) {
		struct json_object *old = member(member(before, "runtimes"), name);

		if (!is_ours(setup, runtime, "path"))
			continue;
		if (old) {
			restore(runtime, old, "path");
			continue;
		}
		if (member_is(settings, DEFAULT, name))
			restore(settings, before, DEFAULT);
		json_object_object_del(runtimes, name);
	}
	if (!json_object_object_length(runtimes) && !member(before, "runtimes"))
		json_object_object_del(settings, "runtimes");
}

/* Loads daemon.json, and makes @original what it would be without us. */
static int load(const struct setup *setup, struct file *daemon, struct file *original,
		struct b4ns_error *err)
{
	scoped_json reverted = NULL;
	int r;

	daemon->path = text_printf("%s/docker/daemon.json", setup->config);
	original->path = setup_script_path(setup, ".daemon.json.before");
	r = file_load(daemon, err) ?: file_load(original, err);
	if (r < 0)
		return r;
	reverted = new_copy(daemon->settings);
	revert(setup, reverted, original->settings);
	if (json_object_equal(reverted, daemon->settings)) {
		free(original->text);
		original->text = daemon->text ? text_printf("%s", daemon->text) : NULL;
	} else if (!json_object_equal(reverted, original->settings)) {
		free(original->text);
		original->text = text_printf("%s\n", document_format(reverted));
	}
	json_object_put(original->settings);
	original->settings = json_object_get(reverted);
	return 0;
}

static int wrap_runtime(const struct setup *setup, struct json_object *settings,
			struct b4ns_error *err)
{
	const char *name = json_member_string(settings, DEFAULT) ?: "";
	bool is_stock = !*name || is_listed("runc " STOCK_RUNTIME, name);
	struct json_object *runtime =
		member(member(settings, "runtimes"), is_stock ? STOCK_RUNTIME : name);
	const char *real = json_member_string(runtime, "path");
	scoped_string script = setup_script_path(setup, "runtime");
	int r;

	if (is_stock && !runtime)
		real = "runc";
	if (!real || !is_listed("crun runc", basename(real)))
		return fail(
			err, -ENOTSUP,
			"Docker's default runtime is '%s', and only runc and crun can be accelerated",
			name);
	r = setup_script(setup, "runtime", "runtime", real, err);
	if (is_stock) {
		member_set_string(settings, DEFAULT, STOCK_RUNTIME);
		runtime = ensure_object(ensure_object(settings, "runtimes"), STOCK_RUNTIME);
	}
	member_set_string(runtime, "path", script);
	return r;
}

static int wrap_proxy(const struct setup *setup, struct json_object *settings,
		      struct b4ns_error *err)
{
	const char *real = json_member_string(settings, PROXY);
	scoped_string script = setup_script_path(setup, "proxy");
	int r = real && *real
			? setup_script(setup, "proxy", "docker-proxy", real, err)
			: setup_script_choosing(setup, "proxy", "docker-proxy", PROXY_CHOICE, err);

	member_set_string(settings, PROXY, script);
	return r;
}

/* BuildKit ignores the default runtime, and daemon.json has no setting for its own. */
static int wrap_builds(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string folder = setup_unit_text(setup->scripts);
	scoped_string assignment = text_printf("DOCKER_BUILDKIT_RUNC_COMMAND=%s/runc", folder);

	return setup_script(setup, "runc", "runtime", "runc", err)
		       ?: setup_service(setup, "docker", assignment, err);
}

static int keep(const struct setup *setup, const struct file *file, const char *path, mode_t mode,
		struct b4ns_error *err)
{
	return file->text ? setup_write(setup, path, file->text, mode, err)
			  : setup_remove(setup, path, err);
}

static int apply(const struct setup *setup, struct b4ns_error *err)
{
	scoped_file daemon = { 0 };
	scoped_file original = { 0 };
	scoped_json settings = NULL;
	scoped_string text = NULL;
	int r = load(setup, &daemon, &original, err);

	if (r < 0)
		return r;
	settings = new_copy(original.settings);
	r = wrap_runtime(setup, settings, err) ?: wrap_proxy(setup, settings, err);
	r = r ?: wrap_builds(setup, err);
	if (r < 0 || json_object_equal(settings, daemon.settings))
		return r;
	text = text_printf("%s\n", document_format(settings));
	/* It may hold a proxy's password. */
	return keep(setup, &original, original.path, 0600, err)
		       ?: setup_write(setup, daemon.path, text, 0644, err);
}

static int undo(const struct setup *setup, struct b4ns_error *err)
{
	scoped_file daemon = { 0 };
	scoped_file original = { 0 };
	int r = load(setup, &daemon, &original, err);

	r = r ?: keep(setup, &original, daemon.path, 0644, err);
	r = r ?: setup_remove(setup, original.path, err);
	return r ?: setup_service(setup, "docker", NULL, err);
}

const struct engine engine_docker = {
	.name = "docker",
	.apply = apply,
	.undo = undo,
	.processes = "dockerd containerd-shim",
	.restart = "restart Docker, which stops its containers: systemctl --user restart docker",
	.client = "docker",
};
