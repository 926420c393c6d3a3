/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/callers.h"

static void on_tidy(struct timer *timer)
{
	struct callers *callers = container_of(timer, struct callers, tidy);

	tasks_tidy(callers);
	fdinfo_clear(&callers->fdinfo);
	swapper_tidy(&callers->swapper);
}

void callers_tidy_later(struct callers *callers)
{
	if (!timer_running(&callers->tidy))
		timer_start(callers->loop, &callers->tidy, SEC);
}

void callers_init(struct callers *callers)
{
	callers->tidy.expired = on_tidy;
	tasks_init(&callers->tasks);
	swapper_init(&callers->swapper);
	options_suspect_each(&callers->options, setsockopt_goes_unseen);
}

void callers_clear(struct callers *callers)
{
	option_reader_clear(&callers->options);
	swapper_clear(&callers->swapper);
	tasks_clear(callers);
	fdinfo_clear(&callers->fdinfo);
}
