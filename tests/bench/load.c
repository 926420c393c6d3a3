/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The benchmark's own clients and servers, for IPv4.
 *
 *	load WORKLOAD SECONDS [IP PORT [N]]	prints operations a second, and operations
 *	load latency SECONDS IP PORT		prints the 99th percentile in microseconds, and connections
 *	load tcp-echo|udp-echo PORT
 *	load hold IP PORT N			keeps N idle connections open
 */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define must(call) \
	({ \
		long result = (call); \
		if (result < 0) \
			err(1, "%s", #call); \
		(int)result; \
	})

#define UDP_WINDOW 32
#define UDP_SIZE 1200

static struct sockaddr_in server = { .sin_family = AF_INET };
static const struct sockaddr_un unix_name = { AF_UNIX, "\0b4ns-load" };
static int shared_fd; /* what a workload's set-up made */

static void set_option(int fd, int level, int name, int value)
{
	must(setsockopt(fd, level, name, &value, sizeof(value)));
}

static void watch(int fd, unsigned int events)
{
	must(epoll_ctl(shared_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events }));
}

static void await_event(void)
{
	must(epoll_wait(shared_fd, &(struct epoll_event){ 0 }, 1, -1));
}

static void start_connect(int fd)
{
	if (connect(fd, (struct sockaddr *)&server, sizeof(server)) < 0 && errno != EINPROGRESS)
		err(1, "connect");
}

static void exchange_and_close(int fd)
{
	char byte = 'x';
	ssize_t n;

	must(write(fd, &byte, 1));
	while ((n = read(fd, &byte, 1)) < 0 && errno == EAGAIN)
		await_event();
	if (n != 1)
		errx(1, "the server did not answer");
	close(fd);
}

static int blocking_connection(void)
{
	int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	start_connect(fd);
	exchange_and_close(fd);
	return 1;
}

/* For a server that says something and closes. */
static int greeted_connection(void)
{
	int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
	char greeting[64];

	start_connect(fd);
	if (must(read(fd, greeting, sizeof(greeting))) == 0)
		errx(1, "the server did not answer");
	close(fd);
	return 1;
}

/* The calls of Go's net.Dial. */
static int go_connection(void)
{
	int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	struct sockaddr_storage name;

	start_connect(fd);
	watch(fd, EPOLLIN | EPOLLOUT | EPOLLET);
	await_event();
	must(getpeername(fd, (struct sockaddr *)&name, &(socklen_t){ sizeof(name) }));
	must(getsockname(fd, (struct sockaddr *)&name, &(socklen_t){ sizeof(name) }));
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 15);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 15);
	exchange_and_close(fd);
	return 1;
}

static int forked_connection(void)
{
	int status;

	if (must(fork()) == 0)
		_exit(!blocking_connection());
	must(wait(&status));
	if (status != 0)
		exit(1);
	return 1;
}

static int file_cycle(void)
{
	int fd = must(open("/usr/bin/true", O_RDONLY));

	must(fcntl(fd, F_SETFD, FD_CLOEXEC));
	close(fd);
	return 1;
}

static int unix_connection(void)
{
	int fd = must(socket(AF_UNIX, SOCK_STREAM, 0));

	must(connect(fd, (const struct sockaddr *)&unix_name, sizeof(unix_name)));
	close(must(accept(shared_fd, NULL, NULL)));
	close(fd);
	return 1;
}

static int loopback_connection(void)
{
	int fd = must(socket(AF_INET, SOCK_STREAM, 0));

	start_connect(fd);
	close(must(accept(shared_fd, NULL, NULL)));
	close(fd);
	return 1;
}

struct datagrams {
	struct mmsghdr messages[UDP_WINDOW];
	struct iovec vectors[UDP_WINDOW];
	struct sockaddr_in names[UDP_WINDOW];
	char data[UDP_SIZE];
};

static struct mmsghdr *prepare(struct datagrams *batch, bool named)
{
	for (int i = 0; i < UDP_WINDOW; i++) {
		batch->vectors[i] = (struct iovec){ batch->data, UDP_SIZE };
		batch->messages[i].msg_hdr = (struct msghdr){
			.msg_name = named ? &batch->names[i] : NULL,
			.msg_namelen = named ? sizeof(batch->names[i]) : 0,
			.msg_iov = &batch->vectors[i],
			.msg_iovlen = 1,
		};
	}
	return batch->messages;
}

/* Sends a datagram for each echo, and a new window after a silence. */
static int udp_round(void)
{
	static struct datagrams batch;
	struct mmsghdr *messages = prepare(&batch, false);
	int echoes = recvmmsg(shared_fd, messages, UDP_WINDOW, MSG_WAITFORONE, NULL);

	sendmmsg(shared_fd, messages, echoes > 0 ? echoes : UDP_WINDOW, 0);
	return echoes > 0 ? echoes : 0;
}

static void set_up_loopback(int unused)
{
	socklen_t size = sizeof(server);

	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	shared_fd = must(socket(AF_INET, SOCK_STREAM, 0));
	must(setsockopt(shared_fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			sizeof(struct linger)));
	must(bind(shared_fd, (struct sockaddr *)&server, size));
	must(getsockname(shared_fd, (struct sockaddr *)&server, &size));
	must(listen(shared_fd, 16));
}

static void set_up_udp(int unused)
{
	struct timeval patience = { .tv_usec = 5000 };

	shared_fd = must(socket(AF_INET, SOCK_DGRAM, 0));
	must(setsockopt(shared_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	start_connect(shared_fd);
}

static void set_up_epoll(int idle_entries)
{
	shared_fd = must(epoll_create1(0));
	for (int i = 0; i < idle_entries; i++)
		watch(must(eventfd(0, 0)), EPOLLIN);
}

static void set_up_unix(int unused)
{
	shared_fd = must(socket(AF_UNIX, SOCK_STREAM, 0));
	must(bind(shared_fd, (const struct sockaddr *)&unix_name, sizeof(unix_name)));
	must(listen(shared_fd, 16));
}

/* N is the argument of the set-up; without one, the number of threads. */
static const struct workload {
	const char *name;
	int (*step)(void);
	void (*set_up)(int n);
} workloads[] = {
	{ "churn", blocking_connection },
	{ "dial", go_connection, set_up_epoll },
	{ "greeted", greeted_connection },
	{ "fork", forked_connection },
	{ "files", file_cycle },
	{ "unix", unix_connection, set_up_unix },
	{ "loopback", loopback_connection, set_up_loopback },
	{ "udp", udp_round, set_up_udp },
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct run {
	const struct workload *workload;
	double end;
	atomic_long operations;
};

static void *repeat(void *userdata)
{
	struct run *run = userdata;
	long operations = 0;

	while (now() < run->end)
		operations += run->workload->step();
	run->operations += operations;
	return NULL;
}

static int measure(const struct workload *workload, double seconds, int n)
{
	int others = workload->set_up || n < 1 ? 0 : n - 1;
	pthread_t *threads = calloc(others + 1, sizeof(*threads));
	struct run run = { workload };
	double start;

	if (workload->set_up)
		workload->set_up(n);
	start = now();
	run.end = start + seconds;
	for (int i = 0; i < others; i++)
		if (!threads || pthread_create(&threads[i], NULL, repeat, &run) != 0)
			errx(1, "cannot start a thread");
	repeat(&run);
	for (int i = 0; i < others; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	printf("%.0f %ld\n", (double)run.operations / (now() - start), (long)run.operations);
	return 0;
}

static int compare_times(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

/* One connection each millisecond, so that everybody on its way has gone to sleep. */
static int measure_latency(double seconds)
{
	static double times[100000];
	double end = now() + seconds, start;
	size_t count = 0;

	while (count < sizeof(times) / sizeof(*times) && (start = now()) < end) {
		blocking_connection();
		times[count++] = now() - start;
		usleep(1000);
	}
	qsort(times, count, sizeof(*times), compare_times);
	printf("%.0f %zu\n", times[count * 99 / 100] * 1e6, count);
	return 0;
}

static int bound_socket(int type, const char *port)
{
	int fd = must(socket(AF_INET, type, 0));

	server.sin_port = htons(atoi(port));
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	must(bind(fd, (struct sockaddr *)&server, sizeof(server)));
	return fd;
}

/* It closes with a reset, or the clients would run out of ports to TIME_WAIT. */
_Noreturn static void echo_tcp(int listener)
{
	must(setsockopt(listener, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			sizeof(struct linger)));
	must(listen(listener, SOMAXCONN));
	for (;;) {
		int fd = accept(listener, NULL, NULL);
		char byte;

		if (fd < 0)
			continue;
		while (recv(fd, &byte, 1, 0) == 1)
			send(fd, &byte, 1, MSG_NOSIGNAL);
		close(fd);
	}
}

_Noreturn static void echo_udp(int fd)
{
	static struct datagrams batch;

	for (;;) {
		int count = recvmmsg(fd, prepare(&batch, true), UDP_WINDOW, MSG_WAITFORONE, NULL);

		if (count > 0)
			sendmmsg(fd, batch.messages, count, 0);
	}
}

/* Each makes one HTTP request, which shows that the server has taken it. */
static int hold(int count)
{
	static const char request[] = "HEAD /idle HTTP/1.1\r\nHost: idle\r\n\r\n";
	char answer[512];

	for (int i = 0; i < count; i++) {
		int fd = must(socket(AF_INET, SOCK_STREAM, 0));

		start_connect(fd);
		must(write(fd, request, strlen(request)));
		must(read(fd, answer, sizeof(answer)));
	}
	puts("holding");
	fflush(stdout);
	return pause();
}

int main(int argc, char **argv)
{
	bool holding = argc == 5 && !strcmp(argv[1], "hold");
	char **address = argv + (holding ? 2 : 3);
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit));

	if (argc < 3)
		errx(2, "usage: load WORKLOAD SECONDS [IP PORT [N]]");
	if (!strcmp(argv[1], "tcp-echo"))
		echo_tcp(bound_socket(SOCK_STREAM, argv[2]));
	if (!strcmp(argv[1], "udp-echo"))
		echo_udp(bound_socket(SOCK_DGRAM, argv[2]));
	if (argc >= 5) {
		if (inet_pton(AF_INET, address[0], &server.sin_addr) != 1)
			errx(2, "'%s' is no IPv4 address", address[0]);
		server.sin_port = htons(atoi(address[1]));
	}
	if (!strcmp(argv[1], "latency"))
		return measure_latency(atof(argv[2]));
	if (holding)
		return hold(atoi(argv[4]));
	for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++)
		if (!strcmp(argv[1], workloads[i].name))
			return measure(&workloads[i], atof(argv[2]), argc > 5 ? atoi(argv[5]) : 0);
	errx(2, "no workload '%s'", argv[1]);
}
