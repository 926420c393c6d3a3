/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Seccomp profiles, in the format of podman and Docker or in its subset that is the linux.seccomp
 * object of a config.json.  Functions that fail return a negative errno and explain it in @err.
 */

#include "document.h"

#define PROFILE_MAX_RULES 4096

/*
 * Checks a parsed profile, and returns in *@ret a copy in the one form that the functions below
 * take: keys in their usual letter case, "names" for "name", and no null or empty member.
 */
int profile_normalize(struct json_object *parsed, struct json_object **ret, struct b4ns_error *err);

/* A profile that permits everything, for a container that had none. */
struct json_object *profile_new_unconfined(void);

/*
 * Adds our rules.  The result permits no call that the profile denied, and loads if that did.
 * @listener_path: NULL for the crun plugin
 * @filter_flags: B4NS_FILTER_KILLABLE, B4NS_FILTER_DIRECT
 *
 * Returns 0, or 1 if a call that the profile permits could not be trapped.  @err then names it,
 * and the result is not marked as ours, so that the library relies on connect(2) alone.
 */
int profile_merge(struct json_object *profile, const char *listener_path, unsigned int filter_flags,
		  struct b4ns_error *err);

/* Refuses a name in a list of capabilities that is none, nor ALL. */
int capabilities_check(const char *list, struct b4ns_error *err);

/*
 * Does what an engine does before it calls the runtime: keeps the rules that apply to this machine
 * and to a container with @capabilities (separated by commas), and drops the engines' own keys.
 */
int profile_to_oci(struct json_object *profile, const char *capabilities, struct b4ns_error *err);

/*
 * Gives libseccomp the rules of a profile in OCI's form, for one architecture, and writes the program
 * to @fd unless that is negative.  Returns 0, or the negative errno that would stop a runtime.
 */
int profile_compile(struct json_object *profile, uint32_t arch, int fd);

/* libseccomp's token for a name such as SCMP_ARCH_X86; for any other text, this machine's. */
uint32_t architecture_token(const char *name);

/* Whether loading it makes a listener. It need not be normalized. */
bool profile_notifies(struct json_object *profile);
