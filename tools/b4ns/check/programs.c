/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The programs that we work with. */

#include <fcntl.h>

#include "check.h"
#include "run/run.h"

enum verdict check_slow_path(struct b4ns_error *text)
{
	const struct stack *stack;

	if (stack_find(NULL, &stack, text) < 0)
		return LIMITED;
	if (open("/dev/net/tun", O_RDWR) < 0)
		return found(
			text, LIMITED,
			"%s needs /dev/net/tun: %s; as root, run 'modprobe tun' and 'chmod 666 /dev/net/tun'",
			stack->name, strerror(errno));
	return found(text, FINE, "b4ns run will use %s", stack->name);
}
