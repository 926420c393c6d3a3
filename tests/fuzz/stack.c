/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The input is the command line of a process that calls itself slirp4netns, pasta or rootlesskit. */
#include "net/stack.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *arguments = calloc(1, size + 1);
	struct stack_target target;
	struct stack stack;

	require(arguments);
	memcpy(arguments, data, size);
	for (enum stack_kind kind = STACK_SLIRP; kind <= STACK_GVISOR; kind++) {
		stack_read_arguments(&stack, &target, kind, arguments, size);
		require(target.pid >= 0 && (!target.path || strlen(target.path) <= size));
		require(stack.kind == kind && stack.n_special <= STACK_SPECIAL_MAX);
	}
	free(arguments);
	return 0;
}
