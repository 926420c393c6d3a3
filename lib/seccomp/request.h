/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <limits.h>

#include "base/address.h"
#include "seccomp/journal.h"

/* What a handler returns: the call's result, a negative errno, or one of these. */
#define ANSWER_CONTINUE INT_MIN	   /* the kernel carries out the call */
#define ANSWER_LATER (INT_MIN + 1) /* the handler has kept the request */

/* One trapped call. */
struct request {
	struct listener *listener;
	struct journal_slot *slot;
	uint64_t id;
	pid_t tid;
	int64_t begun;
	uint64_t args[5];
	bool sees_options; /* its setsockopt(2) does not go through socketcall(2) */

	/*
	 * A handler sets the first once it holds nothing that another thread could change or free. It
	 * then gives up the turn wherever it may have to wait, unless the second forbids that.
	 */
	bool may_step_aside, keeps_turn;
	bool is_parked;
};

/* Gives up the turn, if the request allows that, until the end of the scope. It does not nest. */
#define scoped_aside(request) \
	__attribute__((cleanup(turn_retake), unused)) pthread_mutex_t *given_up = \
		request_step_aside(request)

pthread_mutex_t *request_step_aside(const struct request *request);
void turn_retake(pthread_mutex_t **turn);

static inline int request_fd(const struct request *request)
{
	return (int)request->args[0];
}

/* Whether the caller still waits. If so, its tid has meant it all along. */
bool request_is_live(const struct request *request);

/* Whether the caller's memory may be written. */
bool request_may_write(const struct request *request);

/* Sends @answer, and frees the journal slot. */
void request_answer(struct request *request, int answer);

/*
 * Copies @request, to be answered later by request_resolve(), or left to the next supervisor by
 * request_abandon(). Fails when the journal is full.
 */
int request_park(struct request *parked, const struct request *request);
void request_resolve(struct request *parked, int answer);
void request_abandon(struct request *parked);

/* Gives the caller @fd, under @number or, if that is -1, the lowest free one, which it returns. */
int request_install(const struct request *request, int fd, int number, bool cloexec);

/* The same, for use within scoped_aside(). */
int request_install_aside(const struct request *request, int fd, int number, bool cloexec);

int request_read(const struct request *request, uint64_t from, void *to, size_t size);

/*
 * Reads the address of connect(2) or bind(2). Returns its family, or a negative errno. It is the
 * caller's only if the request is still live afterwards.
 */
int request_read_address(const struct request *request, struct endpoint *ret);

/* Fills in the address and length of accept(2) or getsockname(2), as the kernel would. */
int request_write_address(const struct request *request, const struct endpoint *endpoint,
			  int family);

/* The same for the value and length of getsockopt(2). */
int request_write_option(const struct request *request, int value);
