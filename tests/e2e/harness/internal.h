/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "harness.h"

#define EXIT_SKIPPED 77

/* agent.c */
void agents_connect(void);
/* Answers calls until the process of @pidfd has ended. */
void agent_serve(enum agent agent, int pidfd);

/* processes.c */
int pidfd_of(pid_t pid);
int exit_code_of(pid_t child);

/* places.c */
extern uint64_t host_cookie;
void places_prepare(void);
void place_enter(enum place place);
void place_name(enum place place, pid_t pid);
void join_spawned(void);
void write_file(const char *path, const char *text);

/* container.c */
struct container_pids {
	pid_t holder, program;
};
pid_t container_start(void);

/* network.c */
void network_start(const struct container_pids *pids);

/* embedder.c */
_Noreturn void embedder_main(void);
void embedder_adopt(int listener, unsigned int flags);
