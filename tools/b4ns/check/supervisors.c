/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"
#include "control/fields.h"
#include "control/survey.h"

enum verdict check_supervisors(struct b4ns_error *text)
{
	scoped_json survey = NULL;
	int silent = control_survey(&survey, text);
	size_t n_lost = array_length(member(survey, "lost"));
	size_t count = array_length(member(survey, "supervisors"));

	if (silent < 0)
		return LIMITED;
	if (n_lost)
		return found(text, LIMITED,
			     "%s has lost its supervisor, and cannot connect; restart it%s",
			     title_of(element_at(survey, "lost", 0)).text,
			     n_lost > 1 ? " and the others that 'b4ns status' names" : "");
	if (silent)
		return found(text, LIMITED, "one does not answer; see its log");
	array_foreach(supervisor, member(survey, "supervisors"))
		if (json_member_number(supervisor, "replaced"))
			return found(
				text, LIMITED,
				"%lld still runs version %s, which has been replaced; see 'b4ns status'",
				json_member_number(supervisor, "pid"),
				text_at(supervisor, "version"));
	return found(text, FINE, "%zu running, and no container has lost its own", count);
}

enum verdict check_containers(struct b4ns_error *text)
{
	scoped_json list = survey_unaccelerated();
	struct json_object *container;

	if (array_get(list, 0, &container))
		return found(text, LIMITED,
			     "%s started unaccelerated: %s; restart it once that is mended",
			     title_of(container).text, text_at(container, "reason"));
	return found(text, FINE, "none is in trouble");
}
