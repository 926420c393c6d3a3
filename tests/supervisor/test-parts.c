/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>

#undef fail /* the tools have their own */
#include "frame.h"
#include "keeper/confine.h"
#include "keeper/handover.h"
#include "saved_fd.h"
#include "settings.h"

static void frame_ends_with_the_object_however_the_text_is_cut(void **state)
{
	const char text[] = "\xef\xbb\xbf\r\n{\"a\": \"}\\\\\", \"b\": [{\"c\": \"\\\"}\"}]}{";
	struct frame frame = { 0 };
	size_t length = 0;

	while (frame_scan(&frame, text, length, NULL) == 0)
		length++;
	assert_int_equal(length, strlen(text) - 1);
	assert_int_equal(frame.length, length);
}

static void label_survives_its_name_in_the_descriptor_store(void **state)
{
	const struct saved_fd saved = {
		UINT64_MAX, 2, 3, INT32_MAX, SAVED_PORT, "[::1]:8080:80/tcp"
	};
	char name[SAVED_NAME_MAX];
	struct saved_fd read;

	saved_to_name(&saved, name);
	/* An upgrade must understand this. */
	assert_string_equal(name, "b4ns1,3,ffffffffffffffff,2,3,7fffffff,[||1]|8080|80/tcp");
	assert_true(saved_from_name(name, &read));
	assert_memory_equal(&read, &saved, sizeof(saved));
	assert_false(saved_from_name("b4ns-supervisor.socket", &read));
	assert_false(saved_from_name("b4ns1,a,1,2,3,4,", &read));
}

static void exec_session_of_runc_names_the_first_process(void **state)
{
	scoped_json message = json_tokener_parse(
		"{'pid': 9, 'metadata': 'bypass4netns', 'state': {'id': 'a', 'pid': 4, 'status': 'running'}}");
	struct handover handover;

	assert_int_equal(handover_parse(message, &handover, NULL), 0);
	assert_int_equal(handover.pid, 4);
	assert_true(handover.is_exec);
	assert_int_equal(handover.flags, 0);
}

static void filter_of_another_is_never_taken_for_killable(void **state)
{
	assert_int_equal(b4ns_filter_parse_metadata(NULL), B4NS_FILTER_FOREIGN);
	assert_int_equal(b4ns_filter_parse_metadata("killable"), B4NS_FILTER_FOREIGN);
	assert_int_equal(b4ns_filter_parse_metadata("bypass4netns unkillable"), 0);
	assert_int_equal(b4ns_filter_parse_metadata("bypass4netns killable"), B4NS_FILTER_KILLABLE);
	assert_int_equal(b4ns_filter_parse_metadata("bypass4netns killable flags=1073741824"),
			 B4NS_FILTER_FOREIGN);
	assert_int_equal(b4ns_filter_parse_metadata("bypass4netns killable flags=x"),
			 B4NS_FILTER_FOREIGN);
}

static void annotations_are_read_as_people_type_them(void **state)
{
	scoped_settings settings = { 0 };
	struct b4ns_error err;

	assert_int_equal(settings_set(&settings, " Bypass4netns.Direct", " YES\r\n", &err), 0);
	assert_int_equal(settings.flags, B4NS_CONTAINER_DIRECT);
	assert_int_equal(settings_set(&settings, "nerdctl/bypass4netns", "x", &err), 0);
	assert_int_equal(settings_set(&settings, "bypass4netns.pubish", "80", &err), -EINVAL);
	assert_non_null(strstr(err.message, "pubish"));
}

static void confined_process_can_neither_execute_nor_unshare(void **state)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		if (confine() < 0 || unshare(CLONE_FILES) < 0)
			_exit(2);
		if (unshare(CLONE_FS) == 0)
			_exit(3);
		execl("/bin/false", "false", NULL);
		_exit(errno == ENOSYS ? 0 : 4);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frame_ends_with_the_object_however_the_text_is_cut),
		cmocka_unit_test(label_survives_its_name_in_the_descriptor_store),
		cmocka_unit_test(exec_session_of_runc_names_the_first_process),
		cmocka_unit_test(filter_of_another_is_never_taken_for_killable),
		cmocka_unit_test(annotations_are_read_as_people_type_them),
		cmocka_unit_test(confined_process_can_neither_execute_nor_unshare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
