/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs scenarios, and reports in TAP.  Usage: PROGRAM [PATTERN]; $VERBOSE shows all output. */
#include <fnmatch.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <time.h>

#include "internal.h"

#define MAX_RUNS 256
#define MAX_OUTPUT 4096
#define MAX_REASON 128

const struct scenario *scenario;
enum variant variant;

static const char *const variant_names[] = {
	"slirp4netns", "pasta",	     "bridge",	"offline", "dispatch",
	"passive",     "unkillable", "foreign", "merged",  "plain",
};

struct run {
	const struct scenario *scenario;
	enum variant variant;
	char name[128];
};

static struct scenario *first, **last = &first;
static char *skip_reason;

void scenario_register(struct scenario *added)
{
	*last = added;
	last = &added->next;
}

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	_exit(1);
}

void skip_because(const char *reason)
{
	snprintf(skip_reason, MAX_REASON, "%s", reason);
	_exit(EXIT_SKIPPED);
}

unsigned int setting(const char *variable, unsigned int usual)
{
	const char *text = getenv(variable);

	return text ? strtoul(text, NULL, 10) : usual;
}

int patience_ms(void)
{
	return 1000 * (int)setting("PATIENCE", 30);
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

static void start_embedder(int unused)
{
	embedder_main();
}

/* Process 1 of the scenario: all the others end with it. */
static int root_main(void)
{
	struct rlimit files;
	pid_t user;
	int code;

	/* cmocka cannot jump out of another process or thread. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	signal(SIGPIPE, SIG_IGN);
	ok(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max = MIN(files.rlim_max, 65536);
	ok(setrlimit(RLIMIT_NOFILE, &files));
	ok(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ok(mount("proc", "/proc", "proc", 0, NULL));
	places_prepare();
	agents_connect();

	user = spawn(start_embedder, -1);
	agent_serve(ROOT, pidfd_of(user));
	code = exit_code_of(user);
	if (code == 0)
		join_spawned();
	return code;
}

static int run_confined(int output)
{
	struct pollfd ended = { -1, POLLIN };
	pid_t root = ok(syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0));

	if (root == 0) {
		for (size_t i = 0; i < 5; i++)
			signal((int[]){ SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS }[i], SIG_DFL);
		ok(dup2(output, STDOUT_FILENO));
		ok(dup2(output, STDERR_FILENO));
		setvbuf(stdout, NULL, _IONBF, 0);
		syscall(SYS_exit_group, root_main());
	}
	ended.fd = pidfd_of(root);
	if (poll(&ended, 1, 4 * patience_ms()) == 0) {
		dprintf(output, "timed out\n");
		kill(root, SIGKILL);
	}
	close(ended.fd);
	return exit_code_of(root);
}

static void show_tail(int output)
{
	off_t size = lseek(output, 0, SEEK_END);
	char text[MAX_OUTPUT + 1] = "";

	if (pread(output, text, MAX_OUTPUT, size > MAX_OUTPUT ? size - MAX_OUTPUT : 0) > 0)
		fprintf(stderr, "---- %s\n%s\n", scenario->name, text);
}

/* cmocka 1.1.5 could not report a skip: it calls one "not ok", and gives no reason. */
static bool run_and_report(const struct run *run, size_t number)
{
	int output = ok(open("/run", O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600)), code;
	bool passed;

	scenario = run->scenario;
	variant = run->variant;
	fflush(NULL);
	code = run_confined(output);
	passed = code == 0 || code == EXIT_SKIPPED;
	printf("%s %zu - %s", passed ? "ok" : "not ok", number, run->name);
	if (code == EXIT_SKIPPED)
		printf(" # SKIP %s", skip_reason);
	putchar('\n');
	if (!passed || getenv("VERBOSE"))
		show_tail(output);
	close(output);
	return passed;
}

int main(int argc, char **argv)
{
	static struct run runs[MAX_RUNS];
	size_t count = 0, passed = 0;

	if (!getenv("LAB"))
		fail_with("run this in tests/support/lab");
	skip_reason = shared_memory(MAX_REASON);
	for (const struct scenario *each = first; each; each = each->next) {
		for (size_t bit = 0; bit < LENGTH(variant_names); bit++) {
			struct run *run = &runs[count];

			if (!((each->on ?: SLIRP) & 1U << bit))
				continue;
			assert_true(count < MAX_RUNS);
			*run = (struct run){ each, 1U << bit };
			snprintf(run->name, sizeof(run->name), "%s/%s", each->name,
				 variant_names[bit]);
			count += argc < 2 || fnmatch(argv[1], run->name, 0) == 0;
		}
	}
	if (count == 0)
		fail_with("no scenario matches");
	printf("1..%zu\n", count);
	for (size_t i = 0; i < count; i++)
		passed += run_and_report(&runs[i], i + 1);
	return passed < count;
}
