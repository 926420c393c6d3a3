/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The forms of "b4ns status".  Each prints what control_survey() has found. */

#include "jsonio.h"

void show_as_text(struct json_object *survey);
void show_as_metrics(struct json_object *survey);
