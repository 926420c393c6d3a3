/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An accept(2) that blocks ends, and goes on, when it would in a plain container. */
#include <sys/time.h>

#include "harness.h"

#define WORKERS 4

static void greet_one(int listener)
{
	int fd = ok(accept(listener, NULL, NULL));

	assert_string_equal(ip_of(peer_of(fd)), NEAR4);
	send_text(fd, "hello");
}

/* The call is then with the library, or soon will be. */
static pid_t spawn_blocked(void (*fn)(int fd), int listener)
{
	pid_t child = spawn(fn, listener);

	eventually(is_in_syscall(child, SYS_accept));
	local_of(listener);
	return child;
}

SCENARIO(preforked_workers_get_a_client_each, .on = LOOPS, .publish = WEB)
{
	int listener = web_listener();
	pid_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = spawn_blocked(greet_one, listener);
	assert_dials_fast(FAR4);
	for (int i = 0; i < WORKERS; i++)
		assert_receives(web_client(), "hello");
	for (int i = 0; i < WORKERS; i++)
		join(workers[i]);
}

static void greet_neighbour(int listener)
{
	int fd = ok(accept(listener, NULL, NULL));

	assert_not_switched(fd);
	assert_string_equal(ip_of(peer_of(fd)), "127.0.0.1");
	send_text(fd, "hello");
}

SCENARIO(waiting_accept_gets_a_local_client, .on = LOOPS, .publish = WEB)
{
	pid_t worker = spawn_blocked(greet_neighbour, web_listener());

	assert_receives(dial("127.0.0.1", WEB_INSIDE), "hello");
	join(worker);
}

static void greet_anyone(int listener)
{
	send_text(ok(accept(listener, NULL, NULL)), "hello");
}

SCENARIO(accept_that_waited_before_the_port_was_published_gets_a_client)
{
	pid_t worker = spawn_blocked(greet_anyone, web_listener());

	ok(publish(WEB));
	await_open_ports();
	assert_receives(web_client(), "hello");
	join(worker);
}

SCENARIO(receive_timeout_ends_the_wait, .on = LOOPS | PLAIN, .publish = WEB)
{
	int listener = web_listener();
	int64_t start = now_ms();

	set_timeout(listener, SO_RCVTIMEO, 100);
	assert_errno(accept(listener, NULL, NULL), EAGAIN);
	assert_true(now_ms() - start >= 95);
}

static void expect_interruption(int listener)
{
	assert_errno(accept(listener, NULL, NULL), EINTR);
}

SCENARIO(signal_interrupts_the_wait, .on = LOOPS | UNKILLABLE | PLAIN, .publish = WEB)
{
	int listener = web_listener();
	pid_t worker;

	catch_signal(SIGUSR1, 0);
	worker = spawn_blocked(expect_interruption, listener);
	ok(kill(worker, SIGUSR1));
	join(worker);

	/* With a timeout, the kernel does not restart the call. */
	catch_signal(SIGUSR1, SA_RESTART);
	set_timeout(listener, SO_RCVTIMEO, 4 * patience_ms());
	worker = spawn_blocked(expect_interruption, listener);
	assert_true(stays_quiet(listener));
	ok(kill(worker, SIGUSR1));
	join(worker);
}

static int handler_pipe[2];

static void note_signal(int number)
{
	send_text(handler_pipe[1], "!");
}

SCENARIO(handler_runs_and_the_wait_resumes, .on = LOOPS, .publish = WEB)
{
	pid_t worker;

	ok(pipe(handler_pipe));
	ok(sigaction(SIGUSR1,
		     &(struct sigaction){ .sa_handler = note_signal, .sa_flags = SA_RESTART },
		     NULL));
	worker = spawn_blocked(greet_one, web_listener());
	ok(kill(worker, SIGUSR1));
	assert_receives(handler_pipe[0], "!");
	assert_receives(web_client(), "hello");
	join(worker);
}

static void *sleep_for_ever(void *tid)
{
	*(atomic_int *)tid = gettid();
	poll(NULL, 0, -1);
	return NULL;
}

static void wait_beside_another_thread(int listener)
{
	static atomic_int tid;

	start_thread(sleep_for_ever, &tid);
	eventually(tid);
	expect_interruption(listener);
}

/* Python's Ctrl-C: the kernel picks the main thread. */
SCENARIO(signal_for_the_process_interrupts_its_main_thread, .on = SLIRP | PLAIN, .publish = WEB)
{
	pid_t worker;

	catch_signal(SIGINT, 0);
	worker = spawn_blocked(wait_beside_another_thread, web_listener());
	ok(kill(worker, SIGINT));
	join(worker);
}

SCENARIO(waiting_process_can_be_stopped_and_continued, .publish = WEB)
{
	pid_t worker = spawn_blocked(greet_one, web_listener());

	ok(kill(worker, SIGSTOP));
	eventually(waitpid(worker, NULL, WUNTRACED | WNOHANG) == worker);
	ok(kill(worker, SIGCONT));
	assert_receives(web_client(), "hello");
	join(worker);
}

SCENARIO(worker_that_was_killed_takes_no_client_along, .on = LOOPS, .publish = WEB)
{
	int listener = web_listener();
	pid_t worker = spawn_blocked(greet_one, listener);

	ok(kill(worker, SIGTERM));
	ok(waitpid(worker, NULL, 0));
	assert_switched(accept_client(listener, REMOTE, HOST4).server);
}

static void wait_on_own_listener(int unused)
{
	greet_one(web_listener());
}

SCENARIO(server_that_was_killed_can_start_again_at_once, .on = SLIRP | PLAIN, .publish = WEB)
{
	for (int i = 0; i < 3; i++) {
		pid_t server = spawn_blocked(wait_on_own_listener, far_listener);

		ok(kill(server, SIGKILL));
		ok(waitpid(server, NULL, 0));
		close(web_listener());
	}
}

static void expect_shutdown(int listener)
{
	assert_errno(accept(listener, NULL, NULL), EINVAL);
}

SCENARIO(shutdown_ends_the_wait, .on = SLIRP | PLAIN, .publish = WEB)
{
	int listener = web_listener();
	pid_t worker = spawn_blocked(expect_shutdown, listener);

	ok(shutdown(listener, SHUT_RDWR));
	join(worker);
}

static void *wait_until_woken(void *argument)
{
	atomic_int *listener_then_tid = argument;

	accept(atomic_exchange(listener_then_tid, -gettid()), NULL, NULL);
	return NULL;
}

SCENARIO(closing_the_listener_and_dialling_it_ends_the_wait, .on = LOOPS | PLAIN, .publish = WEB)
{
	for (int reused = 0; reused < 2; reused++) {
		int listener = web_listener(), last = tcp_socket(AF_INET);
		atomic_int shared = listener;
		pthread_t thread;

		thread = start_thread(wait_until_woken, &shared);
		eventually(shared < 0 && is_in_syscall(-shared, SYS_accept));
		assert_true(stays_quiet(listener));
		ok(reused ? dup2(far_listener, listener) : close(listener));
		connect_to(last, "127.0.0.1", WEB_INSIDE);
		eventually(pthread_tryjoin_np(thread, NULL) == 0);
	}
}

static void *wait_in_thread(void *listener)
{
	expect_interruption(*(int *)listener);
	return NULL;
}

/* More than are looked at in one round, in a process that is never at rest. */
SCENARIO(signal_reaches_each_of_many_waiting_threads, .publish = WEB)
{
	static pthread_t threads[400];
	int listener = web_listener();

	catch_signal(SIGUSR1, 0);
	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start_thread(wait_in_thread, &listener);
	assert_true(stays_quiet(listener));
	for (size_t i = LENGTH(threads); i-- > 0;)
		if (i % 40 == 39)
			eventually(pthread_kill(threads[i], SIGUSR1) == 0 &&
				   pthread_tryjoin_np(threads[i], NULL) == 0);
}

static void visit_200_times(int unused)
{
	for (int i = 0; i < 200; i++) {
		int fd = dial(HOST4, WEB_OUTSIDE);

		assert_receives(fd, "hello");
		close(fd);
	}
}

SCENARIO(no_client_is_lost_to_a_signal, .on = SLIRP | UNKILLABLE, .publish = WEB)
{
	int listener = web_listener();

	spawn_at(REMOTE, visit_200_times, -1);
	catch_signal(SIGALRM, 0);
	for (int served = 0, round = 0; served < 200; round++) {
		int fd;

		ok(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 1 + round % 300 } },
			     NULL));
		fd = accept(listener, NULL, NULL);
		if (fd < 0) {
			assert_int_equal(errno, EINTR);
			continue;
		}
		send_text(fd, "hello");
		close(fd);
		served++;
	}
}
