/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * An engine is set up by pointing it at small scripts in the user's home, one for each program that
 * "b4ns wrap" stands in for.  A script runs the engine's own program if b4ns is missing, so the
 * engine survives the removal of our package.
 *
 * Functions that return an int give 0 or a negative errno.
 */

#include "document.h"

struct setup {
	const struct engine *engine;
	bool all;	  /* accelerate containers unless they say otherwise */
	bool checking;	  /* change nothing, and fail with -ESTALE where a file would change */
	char *scripts;	  /* their folder */
	char *config;	  /* $XDG_CONFIG_HOME, or ~/.config */
	const char *file; /* from --config, or NULL */
};

struct engine {
	const char *name;
	/* Makes all changes through the functions below, and can be repeated. */
	int (*apply)(const struct setup *setup, struct b4ns_error *err);
	/* Takes back all but the scripts. */
	int (*undo)(const struct setup *setup, struct b4ns_error *err);
	const char *processes; /* the names of those that remember a script's path */
	const char *restart;   /* what the user must do before a change counts, or NULL */
	const char *client;    /* a command that takes the options of "docker run", or NULL */
};

extern const struct engine engine_podman, engine_docker, engine_nerdctl, engine_containerd;

/* The path of the hook that version 0.1 gave podman, as a new string. */
char *podman_old_hook(const struct setup *setup);

/* Ends with NULL. */
extern const struct engine *const engines[];

int setup_init(struct setup *setup, const struct engine *engine, struct b4ns_error *err);
void setup_clear(struct setup *setup);

#define scoped_setup __attribute__((cleanup(setup_clear))) struct setup

/* 0 if @engine is set up; -ENOENT if it is not; else another negative errno.  @err has a remedy. */
int setup_verify(const struct engine *engine, struct b4ns_error *err);

/* The path of the script @name, as a new string. */
char *setup_script_path(const struct setup *setup, const char *name);

/* Writes the script @name, which plays @role of "b4ns wrap" for the program @real. */
int setup_script(const struct setup *setup, const char *name, const char *role, const char *real,
		 struct b4ns_error *err);

/* The same, with shell commands that put the real program in front of "$@". */
int setup_script_choosing(const struct setup *setup, const char *name, const char *role,
			  const char *choice, struct b4ns_error *err);

/* Removes the scripts or, while the engine may still run them, leaves them to do nothing. */
int setup_retire_scripts(const struct setup *setup, struct b4ns_error *err);

/* Writes through a symbolic link, and keeps the mode of a file that exists. */
int setup_write(const struct setup *setup, const char *path, const char *text, mode_t mode,
		struct b4ns_error *err);

/* Also removes the folders that this leaves empty.  A missing file is no error. */
int setup_remove(const struct setup *setup, const char *path, struct b4ns_error *err);

/* What stands for @text between double quotes in a unit, as a new string. */
char *setup_unit_text(const char *text);

#define SERVICE_DROP_IN "bypass4netns.conf"

/*
 * Gives the user's systemd @service the environment variable @assignment, and has it start with
 * the supervisor's socket.  @assignment is in the form of setup_unit_text(); NULL takes it back.
 */
int setup_service(const struct setup *setup, const char *service, const char *assignment,
		  struct b4ns_error *err);
