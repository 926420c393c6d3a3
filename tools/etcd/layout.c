/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "layout.h"

#include <stdio.h>
#include <string.h>

static const char *const folders[] = {
	[ITEM_NODE] = "nodes/",
	[ITEM_PORT] = "ports/",
	[ITEM_SERVICE] = LAYOUT_SERVICES,
	[ITEM_POD] = "pods/",
};

static int check_address(const struct ip *address, struct b4ns_error *err)
{
	const char *flaw = ip_flaw(address);

	if (flaw)
		return fail(err, -EINVAL, "%s is a %s address, which nodes cannot share",
			    ip_format(address).text, flaw);
	return 0;
}

int layout_parse_ip(const char *text, struct ip *ret, struct b4ns_error *err)
{
	if (!ip_parse(text, ret))
		return fail(err, -EINVAL, "'%.64s' is not an IP address", text);
	return check_address(ret, err);
}

int layout_parse_endpoint(const char *text, struct endpoint *ret, struct b4ns_error *err)
{
	const char *colon = strrchr(text, ':');
	unsigned long port;

	if (endpoint_parse(text, ret))
		return check_address(&ret->ip, err);
	if (colon && !strchr(colon, ']') &&
	    (!text_to_number(colon + 1, UINT16_MAX, &port) || !port))
		return fail(err, -EINVAL, "the port of '%.64s' is not from 1 to 65535", text);
	return fail(err, -EINVAL, "'%.64s' is not IP:PORT or [IPv6]:PORT", text);
}

int layout_root(const char *prefix, char root[LAYOUT_ROOT_MAX], struct b4ns_error *err)
{
	size_t length;

	prefix = prefix ?: "/bypass4netns";
	length = strlen(prefix);
	if (length == 0 || length > LAYOUT_PREFIX_MAX)
		return fail(err, -EINVAL, "--etcd-prefix must have 1 to %d characters",
			    LAYOUT_PREFIX_MAX);
	while (length && prefix[length - 1] == '/')
		length--;
	snprintf(root, LAYOUT_ROOT_MAX, "%.*s/v1/", (int)length, prefix);
	return 0;
}

char *layout_key(const struct item *item, const char *id, char key[LAYOUT_KEY_MAX])
{
	if (item->kind == ITEM_NODE)
		snprintf(key, LAYOUT_KEY_MAX, "%s%s", folders[item->kind], id);
	else
		snprintf(key, LAYOUT_KEY_MAX, "%s%s/%s", folders[item->kind],
			 item->kind == ITEM_POD ? ip_format(&item->dialled.ip).text
						: endpoint_format(&item->dialled).text,
			 id);
	return key;
}

char *layout_value(const struct item *item, char value[LAYOUT_VALUE_MAX])
{
	snprintf(value, LAYOUT_VALUE_MAX, "%s",
		 item->kind == ITEM_POD	   ? item->contact
		 : item->kind == ITEM_NODE ? ip_format(&item->target.ip).text
					   : endpoint_format(&item->target).text);
	return value;
}

static int parse_redirect(const char *name, const char *value, struct item *item,
			  struct b4ns_error *err)
{
	char dialled[LAYOUT_KEY_MAX];
	const char *slash = strchr(name, '/');
	int r;

	if (!slash || !slash[1])
		return fail(err, -EINVAL, "the key does not end in IP:PORT/NAME");
	snprintf(dialled, sizeof(dialled), "%.*s", (int)(slash - name), name);
	r = layout_parse_endpoint(dialled, &item->dialled, err);
	return r < 0 ? r : layout_parse_endpoint(value, &item->target, err);
}

static int parse_pod(const char *name, const char *value, struct item *item, struct b4ns_error *err)
{
	char pod[LAYOUT_KEY_MAX], node[LAYOUT_VALUE_MAX];
	const char *slash = strchr(name, '/');

	if (!slash || !slash[1])
		return fail(err, -EINVAL, "the key does not end in IP/NAME");
	if (strlen(value) >= LAYOUT_VALUE_MAX)
		return fail(err, -EINVAL, "the value is too long");
	snprintf(pod, sizeof(pod), "%.*s", (int)(slash - name), name);
	snprintf(node, sizeof(node), "%.*s", (int)strcspn(value, "/"), value);
	item->contact = value;
	return b4ns_pods_set(NULL, pod, value, err)
		       ?: layout_parse_ip(pod, &item->dialled.ip, err)
		       ?: layout_parse_endpoint(node, &item->target, err);
}

int layout_parse(const char *key, const char *value, struct item *ret, struct b4ns_error *err)
{
	if (strlen(key) >= LAYOUT_KEY_MAX)
		return fail(err, -EINVAL, "the key is too long");
	for (size_t kind = 0; kind < ARRAY_SIZE(folders); kind++) {
		size_t length = strlen(folders[kind]);

		if (strncmp(key, folders[kind], length) != 0)
			continue;
		*ret = (struct item){ .kind = kind };
		if (kind == ITEM_NODE)
			return layout_parse_ip(value, &ret->target.ip, err);
		return (kind == ITEM_POD ? parse_pod : parse_redirect)(key + length, value, ret,
								       err);
	}
	return fail(err, -EINVAL, "the key is not under nodes/, ports/, pods/ or services/");
}
