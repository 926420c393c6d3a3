/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#undef fail

#include "files.h"
#include "setup/toml.h"
#include "wrap/bundle.h"
#include "wrap/invocation.h"
#include "wrap/mappings.h"

#define WORDS_MAX 32

static void assert_dirs(const char *text, const char *expected)
{
	scoped_json values = json_tokener_parse("['before']");
	scoped_json wanted = json_tokener_parse(expected);
	struct b4ns_error err;

	assert_int_equal(toml_parse(text, "engine.hooks_dir", &values, &err), 0);
	assert_string_equal(json_object_to_json_string(values), json_object_to_json_string(wanted));
}

static void setting_is_found_in_each_form_of_toml(void **state)
{
	assert_dirs("[engine]\nhooks_dir=[\"/a\",'/b']", "['/a', '/b']");
	assert_dirs("\xef\xbb\xbf[ engine ] # x\r\n\"hooks_dir\" = [ # ]\r\n'/a#',\r\n]\r\n",
		    "['/a#']");
	assert_dirs("engine.hooks_dir = [\"/\\u00e9\\\"\"]", "['/\xc3\xa9\"']");
	assert_dirs("engine = { x = 1, hooks_dir = ['''/a'''] }", "['/a']");
	assert_dirs("[engine]\nhooks_dir = []", "[]");
	assert_dirs("[engine]\nhooks_dir = ['/a', {append = true}]", "['before', '/a']");
}

static void lookalikes_are_passed_over(void **state)
{
	assert_dirs("[engine]\n#hooks_dir = ['/a']\n[engine.runtimes]\nhooks_dir = ['/a']",
		    "['before']");
	assert_dirs("[engine]\nx = \"\"\"\nhooks_dir = ['/a']\n\"\"\"\n", "['before']");
}

static void broken_toml_is_refused_with_its_line(void **state)
{
	scoped_json values = NULL;
	struct b4ns_error err;

	assert_int_equal(
		toml_parse("[engine]\n\nhooks_dir = ['/a", "engine.hooks_dir", &values, &err),
		-EINVAL);
	assert_non_null(strstr(err.message, "line 3"));
}

/* The result lasts until the next call. */
static char **split(const char *line, int *count)
{
	static char *words[WORDS_MAX], text[512];
	char *rest = text;

	strcpy(text, line);
	for (*count = 0; (words[*count] = strtok_r(rest, " ", &rest));)
		++*count;
	return words;
}

static bool parse_line(const char *line, struct invocation *call)
{
	int count;
	char **words = split(line, &count);

	return invocation_parse(count, words, call);
}

static void runtimes_command_line_is_read_as_each_engine_writes_it(void **state)
{
	struct invocation call;

	assert_true(parse_line("crun --log-format=json --log /l --cgroup-manager start create "
			       "--bundle /b --pid-file /p --no-new-keyring web",
			       &call));
	assert_string_equal(call.verb, "create");
	assert_string_equal(call.id, "web");
	assert_string_equal(call.bundle, "/b");
	assert_string_equal(call.pid_file, "/p");
	assert_string_equal(call.json_log, "/l");

	assert_true(
		parse_line("runc --root /r --log /l --systemd-cgroup run -b /b --keep a.b", &call));
	assert_string_equal(call.verb, "run");
	assert_string_equal(call.bundle, "/b");
	assert_null(call.json_log);
}

static void command_line_without_a_plain_id_is_left_to_the_runtime(void **state)
{
	static const char *const lines[] = { "runc",	       "runc features",
					     "runc --version", "runc create --help",
					     "runc --root /r", "runc create --bundle web",
					     "runc start ../a" };
	struct invocation call;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_false(parse_line(lines[i], &call));
}

/* An expected "" stands for a refusal. */
static void assert_pasta(const char *line, const char *ports, const char *rest)
{
	const char *without[WORDS_MAX + 5], *netns;
	int count;
	char **words = split(line, &count);
	scoped_string found = mappings_of_pasta(count, words, without, &netns);
	scoped_string joined = NULL;

	assert_string_equal(found ?: "", ports);
	if (!found)
		return;
	for (const char **word = without; *word; word++)
		comma_list_append(&joined, *word);
	assert_string_equal(joined, rest);
}

static void pastas_ports_are_read_and_taken_out(void **state)
{
	assert_pasta("pasta --config-net -t 8080-8080:80-80 -u none -T none --netns /n",
		     "8080:80/tcp", "pasta,--config-net,-T,none,--netns,/n,-t,none,-u,none");
	assert_pasta("pasta -t 127.0.0.1/10-12:20-22 -u ::1/53-53:5353-5353 --netns /n",
		     "127.0.0.1:10-12:20-22/tcp,[::1]:53:5353/udp",
		     "pasta,--netns,/n,-t,none,-u,none");
}

static void pasta_keeps_ports_that_may_mean_something_else(void **state)
{
	assert_pasta("pasta -t none -u none --netns /n", "", NULL);
	assert_pasta("pasta -t auto -t 1-1:1-1 --netns /n", "", NULL);
	assert_pasta("pasta -t 1-1:1-1,~2 --netns /n", "", NULL);
	assert_pasta("pasta -t 1-2:1-1 --netns /n", "", NULL);
	assert_pasta("pasta -t 65535-65536:1-2 --netns /n", "", NULL);
	assert_pasta("pasta -t 192.0.2.1%eth0/1-1:1-1 --netns /n", "", NULL);
	assert_pasta("pasta -4 -t 1-1:1-1 --netns /n", "", NULL);
	assert_pasta("pasta -t 1-1:1-1", "", NULL);
	assert_pasta("pasta --netns /n -t", "", NULL);
}

static void assert_rootlessport(const char *mappings, const char *extra, const char *ports)
{
	scoped_string text = text_printf("{'Mappings': [%s], 'NetNSPath': '/n', 'ExitFD': 3, "
					 "'ReadyFD': 4, 'TmpDir': '/t', 'ContainerID': 'a' %s}",
					 mappings, extra);
	scoped_json config = json_tokener_parse(text);
	scoped_string found = mappings_of_rootlessport(config);

	assert_non_null(config);
	assert_string_equal(found ?: "", ports);
}

#define MAPPING(ip, protocol, rest) \
	"{'host_ip': '" ip "', 'host_port': 8080, 'container_port': 80, 'protocol': '" protocol \
	"', " rest "}"

static void rootlessports_wildcard_means_both_families(void **state)
{
	assert_rootlessport(MAPPING("", "tcp,udp", "'range': 2"), "",
			    "8080-8081:80-81/tcp,8080-8081:80-81/udp");
	assert_rootlessport(MAPPING("0.0.0.0", "tcp", "'range': 1"), "", "8080:80/tcp");
	assert_rootlessport(MAPPING("127.0.0.1", "tcp", "'range': 1"), "", "127.0.0.1:8080:80/tcp");
}

static void rootlessport_keeps_a_configuration_that_we_do_not_know(void **state)
{
	assert_rootlessport(MAPPING("", "sctp", "'range': 1"), "", "");
	assert_rootlessport(MAPPING("", "tcp", "'range': 0"), "", "");
	assert_rootlessport(MAPPING("nowhere", "tcp", "'range': 1"), "", "");
	assert_rootlessport(MAPPING("", "tcp", "'range': 1, 'allow': []"), "", "");
	assert_rootlessport(MAPPING("", "tcp", "'range': 1"), ", 'Newer': true", "");
}

static void assert_proxy(const char *host_ip, const char *extra, const char *entry,
			 const char *ports)
{
	scoped_string line = text_printf("proxy -proto tcp -host-ip %s -host-port 8080 "
					 "-container-ip 172.17.0.2 -container-port 80 %s",
					 host_ip, extra);
	scoped_json spec = json_tokener_parse(entry);
	scoped_string found = NULL;
	struct proxy_arguments proxy;
	int count;
	char **words = split(line, &count);

	if (mappings_of_docker_proxy(count, words, &proxy) && proxy_is_behind(&proxy, spec))
		found = mappings_of_rootlesskit(spec, proxy.container.port);
	assert_string_equal(found ?: "", ports);
}

#define ENTRY(protocol, parent, child) \
	"{'proto': '" protocol "', 'parentIP': '" parent \
	"', 'parentPort': 8080, 'childIP': '" child "', 'childPort': 8080}"

static void dockers_proxy_is_joined_with_its_own_entry(void **state)
{
	assert_proxy("0.0.0.0", "", ENTRY("tcp4", "0.0.0.0", "127.0.0.1"), "0.0.0.0:8080:80/tcp");
	assert_proxy("::", "", ENTRY("tcp6", "::", "::1"), "[::]:8080:80/tcp");
	assert_proxy("127.0.0.1", "-use-listen-fd", ENTRY("tcp4", "192.0.2.1", "127.0.0.1"),
		     "192.0.2.1:8080:80/tcp");
	assert_proxy("0.0.0.0", "", ENTRY("udp4", "0.0.0.0", "127.0.0.1"), "");
	assert_proxy("127.0.0.1", "", ENTRY("tcp4", "192.0.2.1", "127.0.0.1"), "");
	assert_proxy("0.0.0.0", "-newer", ENTRY("tcp4", "0.0.0.0", "127.0.0.1"), "");
}

static bool is_sandbox(const char *text)
{
	scoped_json config = json_tokener_parse(text);

	return bundle_is_sandbox(config);
}

static void pods_sandbox_is_told_from_its_containers(void **state)
{
	assert_true(is_sandbox("{'process': {'args': ['/catatonit', '-P']}}"));
	assert_true(is_sandbox("{'annotations': {'io.kubernetes.cri.container-type': 'sandbox'}}"));
	assert_false(is_sandbox("{'process': {'args': ['/catatonit', '--', 'ls', '-P']}}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(setting_is_found_in_each_form_of_toml),
		cmocka_unit_test(lookalikes_are_passed_over),
		cmocka_unit_test(broken_toml_is_refused_with_its_line),
		cmocka_unit_test(runtimes_command_line_is_read_as_each_engine_writes_it),
		cmocka_unit_test(command_line_without_a_plain_id_is_left_to_the_runtime),
		cmocka_unit_test(pastas_ports_are_read_and_taken_out),
		cmocka_unit_test(pasta_keeps_ports_that_may_mean_something_else),
		cmocka_unit_test(rootlessports_wildcard_means_both_families),
		cmocka_unit_test(rootlessport_keeps_a_configuration_that_we_do_not_know),
		cmocka_unit_test(dockers_proxy_is_joined_with_its_own_entry),
		cmocka_unit_test(pods_sandbox_is_told_from_its_containers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
