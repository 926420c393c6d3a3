/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The threads that call us: their descriptors, and what we put in place of those. */

#include "caller/labels.h"
#include "caller/numbers.h"
#include "caller/swap.h"
#include "net/network.h"
#include "seccomp/listeners.h"
#include "socket/host.h"
#include "socket/options.h"

struct callers {
	struct loop *loop;
	struct reporter *reporter;
	const struct host *host;
	struct network *network;
	const struct listeners *listeners;
	struct journal *journal;
	struct numbers *numbers;
	bool is_direct;
	/* A thread that has used a published listener has ended. */
	void (*server_left)(struct callers *callers);
	/* The name of a host socket that has no label of its own; its kind may be LABEL_NONE. */
	struct label (*inherited_label)(struct callers *callers, const struct snapshot *socket);

	struct tasks tasks;
	struct fdinfo_cache fdinfo;
	struct swapper swapper;
	struct option_reader options;
	struct timer tidy;
};

void callers_init(struct callers *callers);
void callers_clear(struct callers *callers);

/* Says that descriptors are being kept for speed alone. They are closed within a second. */
void callers_tidy_later(struct callers *callers);
