/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Kubernetes' pods, through containerd's CRI.  Their ports come by the CNI plugin. */

#include "containerd_file.h"
#include "engine.h"
#include "files.h"

/* Holds the path of the file that we have edited, for "b4ns check" and --undo. */
#define NOTE ".file"

static char *find_file(const struct setup *setup)
{
	scoped_string note = setup_script_path(setup, NOTE);
	char *path = NULL;

	if (setup->file)
		return realpath(setup->file, NULL) ?: text_printf("%s", setup->file);
	if (file_read(note, &path, NULL) == 0)
		return path;
	return text_printf("%s/containerd/config.toml", setup->config);
}

/* Only the default file may be missing: any other name is more likely a slip. */
static int load(const struct setup *setup, const char *path, char **original,
		struct b4ns_error *err)
{
	scoped_string text = NULL;
	int r = file_read(path, &text, err);

	*original = containerd_file_revert(text ?: "");
	return r == -ENOENT && !setup->file ? 0 : r;
}

static int apply(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string script = setup_script_path(setup, "runc");
	scoped_string note = setup_script_path(setup, NOTE);
	scoped_string path = find_file(setup);
	scoped_string original = NULL;
	scoped_string earlier = NULL;
	scoped_string text = NULL;
	scoped_string real = NULL;
	int r = load(setup, path, &original, err);

	if (r < 0)
		return r;
	if (file_read(note, &earlier, NULL) == 0 && strcmp(earlier, path) != 0)
		return fail(err, -EBUSY, "%s is set up; first run 'b4ns setup containerd --undo'",
			    earlier);
	if (containerd_file_wrap(*original ? original : "\n", script, &text, &real, err) < 0)
		return fail(err, -EINVAL, "%s: %s", path, err->message);
	r = setup_script(setup, "runc", "runtime", real, err);
	return r ?: setup_write(setup, path, text, 0644, err) ?: setup_write(setup, note, path, 0644, err);
}

static int undo(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string note = setup_script_path(setup, NOTE);
	scoped_string path = find_file(setup);
	scoped_string original = NULL;
	int r = load(setup, path, &original, err);

	if (r < 0)
		return r;
	/* containerd fails if it is told of a file that is missing. */
	if (access(path, F_OK) == 0)
		r = setup_write(setup, path, original, 0644, err);
	return r ?: setup_remove(setup, note, err);
}

const struct engine engine_containerd = {
	.name = "containerd",
	.apply = apply,
	.undo = undo,
	.processes = "containerd containerd-shim",
	.restart = "restart containerd. For hostPorts and other nodes, see bypass4netns-cni(8).",
};
