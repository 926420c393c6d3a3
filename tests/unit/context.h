/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Gives each test a context with one container, and fails it if a descriptor is left open. */

#include <glob.h>

#include "unit.h"

#define api_test(claim) cmocka_unit_test_setup_teardown(claim, set_up, tear_down)

static struct b4ns_ctx *ctx;
static struct b4ns_container *container;
static struct b4ns_error error;
static size_t descriptors_before;

static size_t count_descriptors(void)
{
	glob_t found;
	size_t count;

	assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &found), 0);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

static int open_context(void)
{
	return b4ns_ctx_new(&ctx, &error) || b4ns_container_new(ctx, "web", 0, &container);
}

static int set_up(void **state)
{
	descriptors_before = count_descriptors();
	return open_context();
}

static int tear_down(void **state)
{
	b4ns_container_free(container);
	b4ns_ctx_free(ctx);
	return count_descriptors() != descriptors_before;
}

static int append_spec(void *text, const struct b4ns_port *port)
{
	size_t used = strlen(text);

	snprintf((char *)text + used, 1024 - used, "%s%s", used ? " " : "", port->spec);
	return 0;
}

static const char *ports_of(struct b4ns_container *owner)
{
	static char text[1024];

	text[0] = '\0';
	assert_int_equal(b4ns_publish_foreach(ctx, owner, append_spec, text), 0);
	return text;
}
