/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A socket that was registered with epoll before connect(2) goes on reporting there. */
#include "harness.h"

#define TAG UINT64_C(0xfedcba9876543210)

static void watch(int epoll, int fd, uint32_t events, uint64_t tag)
{
	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events, { .u64 = tag } }));
}

static int new_epoll_of(int fd, uint32_t events, uint64_t tag)
{
	int epoll = ok(epoll_create1(0));

	watch(epoll, fd, events, tag);
	return epoll;
}

static void assert_reports(int epoll, uint32_t events, uint64_t tag)
{
	struct epoll_event seen[2];

	assert_int_equal(epoll_wait(epoll, seen, 2, patience_ms()), 1);
	assert_int_equal(seen[0].events, events);
	assert_int_equal(seen[0].data.u64, tag);
}

static void assert_silent(int epoll)
{
	assert_int_equal(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, 0), 0);
}

static void connect_and_get_data(int fd)
{
	int far;

	assert_true(connect_to(fd, FAR4, FAR_PORT) == 0 || errno == EINPROGRESS);
	far = far_end();
	send_text(far, "data");
	wait_for(fd, POLLIN);
}

/* As nginx and Boost.Asio do it. */
SCENARIO(edge_triggered_entry_moves, .on = LOOPS | UNKILLABLE | FOREIGN | PLAIN)
{
	int epoll = ok(epoll_create(1));

	for (uint64_t tag = TAG; tag < TAG + 3; tag++) {
		int fd = nonblocking_socket(AF_INET);

		watch(epoll, fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, tag);
		connect_and_get_data(fd);
		assert_switched(fd);
		assert_reports(epoll, EPOLLIN | EPOLLOUT, tag);
		assert_silent(epoll);
		close(fd);
	}
}

SCENARIO(moved_entry_can_be_changed_and_removed, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), epoll = new_epoll_of(fd, EPOLLIN, TAG);

	connect_and_get_data(fd);
	assert_switched(fd);
	assert_reports(epoll, EPOLLIN, TAG);
	assert_reports(epoll, EPOLLIN, TAG);
	assert_errno(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ 0 }), EEXIST);
	ok(epoll_ctl(epoll, EPOLL_CTL_MOD, fd, &(struct epoll_event){ EPOLLOUT, { .u64 = 7 } }));
	assert_reports(epoll, EPOLLOUT, 7);
	ok(epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL));
	assert_silent(epoll);
}

SCENARIO(entries_move_in_every_epoll, .on = SLIRP | FOREIGN | PLAIN)
{
	int fd = tcp_socket(AF_INET), reader = new_epoll_of(fd, EPOLLIN | EPOLLEXCLUSIVE, 1);
	int writer = new_epoll_of(fd, EPOLLOUT, 2), outer = new_epoll_of(reader, EPOLLIN, 3);
	int bystander = ok(epoll_create1(0));

	connect_and_get_data(fd);
	assert_switched(fd);
	assert_reports(outer, EPOLLIN, 3);
	assert_reports(reader, EPOLLIN, 1);
	assert_reports(writer, EPOLLOUT, 2);
	assert_silent(bystander);
}

static void check_new_epoll(void)
{
	int fd = tcp_socket(AF_INET), epoll = new_epoll_of(fd, EPOLLIN, TAG);

	connect_and_get_data(fd);
	assert_switched(fd);
	assert_reports(epoll, EPOLLIN, TAG);
}

SCENARIO(epoll_made_after_earlier_connects_is_found, .on = LOOPS | FOREIGN | PLAIN)
{
	assert_dials_fast(FAR4);
	check_new_epoll();
	check_new_epoll();
}

SCENARIO(epoll_that_was_renumbered_is_found, .on = SLIRP | FOREIGN | PLAIN)
{
	int first = ok(epoll_create1(0)), epoll, fd;

	assert_dials_fast(FAR4);
	epoll = ok(fcntl(first, F_DUPFD, 400));
	close(first);
	fd = tcp_socket(AF_INET);
	watch(epoll, fd, EPOLLIN, TAG);
	connect_and_get_data(fd);
	assert_reports(epoll, EPOLLIN, TAG);
}

static void connect_under(int epoll)
{
	int fd = tcp_socket(AF_INET);

	watch(epoll, fd, EPOLLIN, TAG);
	connect_and_get_data(fd);
	assert_switched(fd);
	assert_reports(epoll, EPOLLIN, TAG);
}

SCENARIO(inherited_epoll_is_found, .on = SLIRP | PLAIN)
{
	int epoll = ok(epoll_create1(0));

	assert_dials_fast(FAR4);
	join(spawn(connect_under, epoll));
}

static void *make_epoll(void *epoll)
{
	*(int *)epoll = ok(epoll_create1(0));
	return NULL;
}

SCENARIO(epoll_of_another_thread_is_found, .on = SLIRP | PLAIN)
{
	int epoll;

	assert_dials_fast(FAR4);
	pthread_join(start_thread(make_epoll, &epoll), NULL);
	connect_under(epoll);
}

/* nginx's workers. */
SCENARIO(epoll_of_another_user_is_found)
{
	become_user(1000);
	check_new_epoll();
	check_new_epoll();
}

SCENARIO(entry_under_an_earlier_number_is_kept, .on = SLIRP | PLAIN)
{
	int first = tcp_socket(AF_INET), epoll = new_epoll_of(first, EPOLLIN, TAG);
	int fd = ok(dup(first));

	close(first);
	connect_and_get_data(fd);
	assert_reports(epoll, EPOLLIN, TAG);
}

SCENARIO(other_sockets_entry_under_the_same_number_is_left_alone, .on = SLIRP | PLAIN)
{
	int fd = dial(FAR4, FAR_PORT), epoll = new_epoll_of(fd, EPOLLIN, 1), far = far_end();

	ok(dup(fd));
	close(fd);
	assert_int_equal(tcp_socket(AF_INET), fd);
	watch(epoll, fd, EPOLLIN | EPOLLET, 2);
	connect_and_get_data(fd);
	assert_reports(epoll, EPOLLIN, 2);
	send_text(far, "data");
	assert_reports(epoll, EPOLLIN, 1);
}

SCENARIO(armed_oneshot_entry_fires_once, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), epoll = new_epoll_of(fd, EPOLLIN | EPOLLONESHOT, TAG);

	connect_and_get_data(fd);
	assert_switched(fd);
	assert_reports(epoll, EPOLLIN, TAG);
	assert_silent(epoll);
}

SCENARIO(fired_oneshot_entry_stays_silent_until_rearmed, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), epoll = new_epoll_of(fd, EPOLLOUT | EPOLLONESHOT, TAG);

	assert_reports(epoll, EPOLLOUT | EPOLLHUP, TAG);
	assert_dials_slowly(fd, FAR4, B4NS_REASON_EPOLL);
	assert_silent(epoll);
	ok(epoll_ctl(epoll, EPOLL_CTL_MOD, fd, &(struct epoll_event){ EPOLLOUT, { .u64 = 7 } }));
	assert_reports(epoll, EPOLLOUT, 7);
}

SCENARIO(undone_swap_leaves_one_entry, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), epoll = new_epoll_of(fd, EPOLLIN, TAG);

	ok(dup(fd));
	connect_and_get_data(fd);
	assert_reports(epoll, EPOLLIN, TAG);
	ok(epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL));
	assert_silent(epoll);
}

SCENARIO(entry_moves_back_with_a_socket_that_failed, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), epoll = new_epoll_of(fd, EPOLLIN, TAG);
	int local = listen_on("127.0.0.1", LOCAL_PORT);

	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), ECONNREFUSED);
	ok(connect_to(fd, "127.0.0.1", LOCAL_PORT));
	send_text(ok(accept(local, NULL, NULL)), "data");
	assert_reports(epoll, EPOLLIN, TAG);
}

SCENARIO(entry_among_thousands_is_kept, .on = SLIRP | PLAIN)
{
	int epoll = ok(epoll_create1(0)), idle[2];

	ok(pipe(idle));
	for (int i = 0; i < 5000; i++)
		watch(epoll, ok(dup(idle[0])), EPOLLIN, 0);
	for (int i = 0; i < 10; i++) {
		int fd = tcp_socket(AF_INET);

		watch(epoll, fd, EPOLLIN, TAG);
		connect_and_get_data(fd);
		assert_reports(epoll, EPOLLIN, TAG);
		close(fd);
	}
}

static void reserve_descriptors(struct embedder *self)
{
	ok(b4ns_ctx_reserve_descriptors(self->ctx));
	assert_int_equal(b4ns_ctx_reserve_descriptors(self->ctx), -EALREADY);
}

SCENARIO(entry_can_be_changed_under_taken_and_reserved_numbers, .set_up = reserve_descriptors)
{
	int epoll = ok(epoll_create1(0));

	/* The sockets stay open, so each has another number, and the list outgrows one read. */
	for (int i = 0; i < 300; i++) {
		int fd = tcp_socket(AF_INET);

		watch(epoll, fd, EPOLLPRI, 0);
		connect_and_get_data(fd);
		ok(epoll_ctl(epoll, EPOLL_CTL_MOD, fd,
			     &(struct epoll_event){ EPOLLIN | EPOLLONESHOT, { .u64 = TAG + i } }));
		assert_reports(epoll, EPOLLIN, TAG + i);
	}
	assert_in_range(counted(B4NS_PATH_OUT_SWITCHED, B4NS_REASON_NONE), 30, 300);
}
