/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caller/numbers.h"
#include "connect/redirects.h"
#include "direct/probe.h"
#include "pods/directory.h"
#include "pods/reception.h"
#include "publish/ports.h"
#include "report/report.h"
#include "socket/host.h"

/* What containers share. Each table has its own lock; the rest is constant once they exist. */
struct b4ns_ctx {
	struct host host;
	struct callbacks callbacks;
	struct numbers numbers;
	struct port_table ports;
	struct redirect_table redirects;
	struct probe_table probes;
	struct pod_directory directory;
	struct reception reception;
};
