/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One call does not wait for another, and a container that makes none has no thread for them. */
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include "harness.h"

#define MANY 80

/* A page whose readers wait until we fill it, as those of a slow file would. */
static struct address *stalling;
static int faults;

static void open_fault_device(void *data, int *fd)
{
	*fd = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);
}

static void make_stalling_page(void)
{
	int device = call(ROOT, open_fault_device, NULL, 0, -1);
	struct uffdio_register region = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	if (device < 0)
		skip_because("the kernel has no /dev/userfaultfd");
	faults = ok(ioctl(device, USERFAULTFD_IOC_NEW, O_CLOEXEC | O_NONBLOCK));
	ok(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	stalling = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	region.range = (struct uffdio_range){ (uintptr_t)stalling, getpagesize() };
	ok(ioctl(faults, UFFDIO_REGISTER, &region));
}

static void await_stalled_reader(void)
{
	struct uffd_msg message;

	wait_for(faults, POLLIN);
	ok(read(faults, &message, sizeof(message)));
}

static void fill_stalling_page(void)
{
	struct address *page = shared_memory(getpagesize());

	*page = address(FAR4, FAR_PORT);
	ok(ioctl(faults, UFFDIO_COPY,
		 &(struct uffdio_copy){ (uintptr_t)stalling, (uintptr_t)page, getpagesize() }));
}

static void *connect_by_stalling_page(void *unused)
{
	int fd = tcp_socket(AF_INET);

	ok(connect(fd, &stalling->any, sizeof(stalling->in)));
	assert_switched(fd);
	return NULL;
}

SCENARIO(slow_calls_hold_up_neither_a_connect_nor_an_accept, .publish = WEB)
{
	int listener = web_listener();
	pthread_t slow[8];

	make_stalling_page();
	for (size_t i = 0; i < LENGTH(slow); i++) {
		struct pair pair;

		slow[i] = start_thread(connect_by_stalling_page, NULL);
		await_stalled_reader();
		assert_dials_fast(FAR4);
		pair = accept_client(listener, REMOTE, HOST4);
		assert_switched(pair.server);
	}
	fill_stalling_page();
	for (size_t i = 0; i < LENGTH(slow); i++)
		pthread_join(slow[i], NULL);
}

static void *name_into_stalling_page(void *fd)
{
	struct address name;

	getsockname(*(int *)fd, &name.any, &stalling->length);
	return NULL;
}

SCENARIO(slow_memory_for_an_answer_holds_up_no_other_call)
{
	int fd = dial(FAR4, FAR_PORT);
	pthread_t slow;

	assert_reaches_remote(fd);
	make_stalling_page();
	slow = start_thread(name_into_stalling_page, &fd);
	await_stalled_reader();
	assert_dials_fast(FAR4);
	fill_stalling_page();
	pthread_join(slow, NULL);
}

SCENARIO(more_slow_calls_than_threads_are_all_answered)
{
	pthread_t slow[MANY];

	make_stalling_page();
	for (size_t i = 0; i < MANY; i++)
		slow[i] = start_thread(connect_by_stalling_page, NULL);
	for (size_t i = 0; i < 60; i++)
		await_stalled_reader();
	assert_in_range(embedder_usage().threads, 60, 70);
	fill_stalling_page();
	for (size_t i = 0; i < MANY; i++)
		pthread_join(slow[i], NULL);
	assert_counted(OUT_SWITCHED, NONE, MANY);
}

SCENARIO(threads_end_when_the_calls_do)
{
	int idle = embedder_usage().threads;

	for (int round = 0; round < 2; round++) {
		assert_dials_fast(FAR4);
		eventually(embedder_usage().threads == idle);
	}
}

static pthread_barrier_t together;

static void *connect_together(void *fd)
{
	pthread_barrier_wait(&together);
	if (connect_to(*(int *)fd, FAR4, FAR_PORT) < 0)
		assert_int_equal(errno, EISCONN);
	return NULL;
}

SCENARIO(socket_that_two_threads_connect_at_once_has_one_connection, .on = SLIRP | PLAIN)
{
	pthread_barrier_init(&together, NULL, 2);
	for (int round = 0; round < 300; round++) {
		int fd = tcp_socket(AF_INET);
		pthread_t other;

		other = start_thread(connect_together, &fd);
		connect_together(&fd);
		pthread_join(other, NULL);
		assert_switched(fd);
		assert_reaches_remote(fd);
		close(fd);
	}
	assert_true(stays_quiet(far_listener));
}
