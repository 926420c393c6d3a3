/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "check.h"
#include "commands.h"
#include "setup/engine.h"

#define PATIENCE_S 60

static const char help[] =
	"Usage: b4ns check\n"
	"Try what this machine allows, and print a remedy for each problem.\n"
	"Run it as the user who will run the containers. It ends with a real connection from a\n"
	"container of each engine that is set up to this host.\n"
	"\n"
	"'note' means that something is slower or that one way of use is closed.\n"
	"'FAIL' means that nothing is accelerated, here or in that engine, and makes the exit status 1.\n"
	"\n"
	"Example:\n"
	"  b4ns setup podman --all && b4ns check\n";

static const struct check {
	const char *name;
	enum verdict (*run)(struct b4ns_error *text);
	const struct engine *engine; /* to try, if there is nothing to run */
} checks[] = {
	{ "kernel", check_kernel },
	{ "killable waits", check_killable },
	{ "synchronous wake-up", check_wake_up },
	{ "thread pidfds", check_thread_pidfd },
	{ "seccomp listener", check_listener },
	{ "seal", check_seal },
	{ "user namespaces", check_user_namespaces },
	{ "Yama", check_yama },
	{ "SELinux", check_selinux },
	{ "supervisors", check_supervisors },
	{ "routes", check_routes },
	{ "slow path", check_slow_path },
	{ "containers", check_containers },
};

/* @text is shared memory. */
static enum verdict run_apart(const struct check *check, struct b4ns_error *text)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		alarm(PATIENCE_S);
		_exit(check->run ? check->run(text) : check_engine(check->engine, text));
	}
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return found(text, BROKEN, "not tried: %s; raise the limit on processes",
			     strerror(errno));
	if (WIFSIGNALED(status))
		return found(text, BROKEN,
			     "the trial ended with '%s'; run this outside any sandbox",
			     strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status) < BROKEN ? WEXITSTATUS(status) : BROKEN;
}

static void print_verdict(const char *name, enum verdict verdict, const char *text)
{
	static const char *const labels[] = {
		[FINE] = "ok", [LIMITED] = "note", [BROKEN] = "FAIL"
	};
	const char *remedy = strstr(text, "; ");

	printf("%-4s  %s: %.*s\n", labels[verdict], name,
	       (int)(remedy ? (size_t)(remedy - text) : strlen(text)), text);
	if (remedy)
		printf("      remedy: %s\n", remedy + 2);
	fflush(stdout);
}

/* Returns false if it is BROKEN. */
static bool report(const struct check *check, struct b4ns_error *text)
{
	enum verdict verdict = run_apart(check, text);

	print_verdict(check->name, verdict, text->message);
	return verdict != BROKEN;
}

int command_check(int argc, char **argv)
{
	static const struct option options[] = {
		{ "dial", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	int option = getopt_long(argc, argv, "h", options, NULL);
	struct b4ns_error *text;
	bool good = true;

	if (option == 'd')
		return check_dial(optarg);
	if (option == 'h') {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	if (option != -1)
		return EXIT_USAGE;
	if (optind < argc)
		return usage_error("unexpected argument '%s'", argv[optind]);
	text = mmap(NULL, sizeof(*text), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (text == MAP_FAILED) {
		log_error("out of memory");
		return EXIT_FAILURE;
	}
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		good &= report(&checks[i], text);
	for (const struct engine *const *engine = engines; *engine; engine++)
		good &= report(&(struct check){ (*engine)->name, NULL, *engine }, text);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
