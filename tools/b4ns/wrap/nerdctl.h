/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "document.h"

/*
 * Moves the "ports" of an accelerated container's @record from RootlessKit to the supervisor.
 * nerdctl has no forwarder to stand in for: its hook, at "create", talks to RootlessKit itself.
 * An error means that nobody has one of them.
 */
int nerdctl_take_ports(struct json_object *record, struct b4ns_error *err);
