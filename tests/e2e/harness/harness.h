/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * End-to-end tests of the library, run in the lab.  The body of a SCENARIO() is the program in a
 * new rootless container, under the filter.  It can call on three other processes:
 *
 *	ROOT		root on the test host, for sockets and commands in any namespace
 *	EMBEDDER	the unprivileged user, who owns the container and runs the library
 *	TWIN		in the container too, but under no filter
 *
 * After the body, the container must end and the library must leave nothing behind.
 */

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bypass4netns.h>
#include <cmocka.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* See tests/support/lab. */
#define HOST4 "192.0.2.1"
#define HOST6 "2001:db8::1"
#define NEAR4 "192.0.2.2"
#define NEAR6 "2001:db8::2"
#define FAR4 "198.51.100.1"
#define FAR6 "2001:db8:1::1"
#define MAPPED "::ffff:"
/* The remote listens here, on all its addresses. */
#define FAR_PORT 7000
/* Nobody listens on the first. Scenarios use the others in the container, and on the host. */
#define CLOSED_PORT 7002
#define LOCAL_PORT 5000
#define CANARY_PORT 7777
/* For .publish = WEB */
#define WEB "8080:80"
#define WEB_OUTSIDE 8080
#define WEB_INSIDE 80

/* ---- Scenarios ---- */

/* Each differs from SLIRP in one way. */
enum variant {
	SLIRP = 1 << 0, /* slirp4netns, b4ns_filter_install(), b4ns_container_run() */
	PASTA = 1 << 1,
	BRIDGE = 1 << 2, /* eth0 leads to br0 in MIDDLE, which has slirp4netns */
	OFFLINE = 1 << 3,
	DISPATCH = 1 << 4,
	PASSIVE = 1 << 5, /* b4ns_container_handle() */
	UNKILLABLE = 1 << 6,
	FOREIGN = 1 << 7, /* the filter traps connect, and a few calls that are not ours */
	MERGED = 1 << 8,  /* b4ns_filter_add_rules() */
	PLAIN = 1 << 9,	  /* no filter at all: shows that a test expects what a container does */
	NETWORKS = SLIRP | PASTA | BRIDGE,
	LOOPS = SLIRP | DISPATCH | PASSIVE,
};

struct embedder {
	struct b4ns_ctx *ctx;
	struct b4ns_container *container;
};

struct scenario {
	const char *name;
	void (*body)(void);
	unsigned int on; /* a run for each of these variants; SLIRP by default */
	unsigned int container_flags, filter_flags;
	const char *publish;
	const char *uplink_options; /* for slirp4netns; for pasta, in place of --no-map-gw */
	void (*prepare)(void);	    /* in EMBEDDER, before it first calls the library */
	void (*set_up)(struct embedder *embedder); /* before the listener is added */
	bool changes_host;			   /* it gets a test host and a remote of its own */
	bool maps_users_late; /* as with "unshare -rn": /proc/net then belongs to the host's root */
	struct scenario *next;
};

#define DIRECT .container_flags = B4NS_CONTAINER_DIRECT

void scenario_register(struct scenario *added);

#define SCENARIO(claim, ...) \
	static void claim(void); \
	__attribute__((constructor)) static void register_##claim(void) \
	{ \
		static struct scenario self = { .name = #claim, .body = claim, __VA_ARGS__ }; \
		scenario_register(&self); \
	} \
	static void claim(void)

extern const struct scenario *scenario;
extern enum variant variant;

_Noreturn void skip_because(const char *reason);

/* A number from the environment. */
unsigned int setting(const char *variable, unsigned int usual);

/* ---- Assertions.  They work in every process and thread of a scenario. ---- */

__attribute__((format(printf, 3, 4))) _Noreturn void fail_at(const char *file, int line,
							     const char *format, ...);
#define fail_with(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)

/* Yields the result of a call that must not fail. */
#define ok(call) ok_at(__FILE__, __LINE__, #call, call)

static inline long ok_at(const char *file, int line, const char *call, long result)
{
	if (result < 0)
		fail_at(file, line, "%s: %ld, errno %s", call, result, strerrorname_np(errno));
	return result;
}

#define assert_errno(call, expected) \
	do { \
		long result_ = (call); \
		if (result_ != -1 || errno != (expected)) \
			fail_with("%s: %ld, errno %s, expected %s", #call, result_, \
				  strerrorname_np(errno), strerrorname_np(expected)); \
	} while (0)

/* How long to wait for what must happen: $PATIENCE seconds, or 30. */
int patience_ms(void);
int64_t now_ms(void);

#define eventually(condition) \
	for (int64_t end_ = now_ms() + patience_ms(); !(condition); usleep(1000)) \
		if (now_ms() > end_) \
	fail_with("gave up waiting for %s", #condition)

/* ---- Other processes ---- */

enum agent {
	ROOT,
	EMBEDDER,
	TWIN,
	AGENTS
};

/* @data is copied there and back.  *@fd arrives as a copy, or -1; what is left there goes back. */
typedef void (*agent_fn)(void *data, int *fd);

/* Return: the descriptor that came back, or -1.  One thread may call at a time. */
int call(enum agent agent, agent_fn fn, void *data, size_t size, int fd);

/* Valid in EMBEDDER. */
extern struct embedder embedder;

enum place {
	HOST,
	REMOTE,
	CONTAINER,
	MIDDLE,
	SIBLING
};

/* Runs a shell command, each part of which must succeed: here, or as root in that namespace. */
void shell(const char *command);
__attribute__((format(printf, 2, 3))) void shell_at(enum place place, const char *format, ...);

#define NFT_CHAIN(hook, rule) \
	"nft 'table inet t { chain c { type filter hook " hook " priority 0; " rule "; }; }'"

/* Runs @fn in a new process there, under no filter; it must return before the scenario can pass. */
void spawn_at(enum place place, void (*fn)(int fd), int fd);

/* Another cable, from the test host at 203.0.113.1 to the remote at 203.0.113.2. */
void add_second_link(const char *name);

/* On BRIDGE: makes SIBLING, at SIBLING4. */
#define SIBLING4 "10.88.0.3"
void add_sibling(void);

/* A child of the program.  join() asserts that it returned. */
pid_t spawn(void (*fn)(int fd), int fd);
void join(pid_t child);
pthread_t start_thread(void *(*fn)(void *argument), void *argument);

void become_user(uid_t uid);

/* Memory that later children share. */
void *shared_memory(size_t size);
bool is_in_syscall(pid_t tid, long number);

/* ---- The library, seen from the program ---- */

int publish(const char *spec);
int unpublish(const char *spec);
/* A port that is published while its server runs opens a moment after publish(). */
void await_open_ports(void);
/* On PASSIVE: the next trapped call has returned EDOM by the time that the library gets it. */
void fail_next_call(void);
uint64_t counted(enum b4ns_path path, enum b4ns_reason reason);

struct usage {
	int descriptors, threads, children;
};
struct usage own_usage(void);
struct usage embedder_usage(void);

#define assert_counted(path, reason, expected) \
	eventually(variant == PLAIN || \
		   counted(B4NS_PATH_##path, B4NS_REASON_##reason) == (uint64_t)(expected))

/* ---- Sockets ---- */

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	};
	socklen_t length;
};

struct address address(const char *ip, int port);
int family_of(const char *ip);
int port_of(struct address of);
/* Valid until the fourth call after it. */
const char *ip_of(struct address of);
struct address local_of(int fd);
struct address peer_of(int fd);
/* The container's device, and its address there. */
const char *uplink(void);
const char *own_ip(int family);

int get_option(int fd, int level, int name);
void set_option(int fd, int level, int name, int value);
void set_timeout(int fd, int name, int ms);
void set_nonblocking(int fd);
void close_with_reset(int fd);
int wait_for(int fd, int events);
bool stays_quiet(int fd);

int tcp_socket(int family);
int nonblocking_socket(int family);
int bind_to(int fd, const char *ip, int port);
int connect_to(int fd, const char *ip, int port);
/* Ends a connection and keeps its socket. */
int dissolve(int fd);
int dial(const char *ip, int port);
int listen_on(const char *ip, int port);

/* The other end of a test's connections.  The library never hears of these calls. */
int socket_at(enum place place, int family, int type);
int listen_at(enum place place, const char *ip, int port);
int connect_unseen(int fd, const char *ip, int port);
int accept_unseen(int listener, struct address *peer);
int dial_from(enum place place, const char *ip, int port);
bool is_refused(enum place from, const char *ip, int port);
/* The remote's end of the next connection to FAR_PORT. */
int far_end(void);
extern int far_listener;

bool is_host_socket(int fd);
/* Starts a connection that may lead nowhere, and drops it. */
bool is_switched(const char *ip, int port);
#define assert_switched(fd) assert_int_equal(is_host_socket(fd), variant != PLAIN)
#define assert_not_switched(fd) assert_false(is_host_socket(fd))

void send_text(int fd, const char *text);
void assert_receives(int fd, const char *text);
/* The next read fails with @error, or finds the end if that is 0. */
void assert_read_ends(int fd, int error);
/* Bytes pass both ways. */
void assert_joined(int one, int other);
/* ... with far_end(), which is then closed. */
void assert_reaches_remote(int fd);
/* @fd connects to the remote and works, on the slow path, and is counted once under @reason. */
void assert_dials_slowly(int fd, const char *ip, enum b4ns_reason reason);
/* A new socket does, as a host socket. */
void assert_dials_fast(const char *ip);

/* An outside client of WEB, and the program's end of it. */
struct pair {
	int client, server;
};
int web_listener(void);
int web_listener_with(const char *ip, int level, int name, int value);
int web_client(void);
/* The remote's, from that address and port, which may be 0. */
int web_client_at(const char *source, int port, int type);
struct pair accept_client(int listener, enum place from, const char *ip);
void close_pair(struct pair pair);

int udp_server(const char *ip, int port);
int udp_client(enum place from, const char *ip, int port);
/* A datagram passes each way.  Return: the address at which @server saw @client. */
struct address exchange(int server, int client);

/* Makes the handler of @number one that does nothing. */
void catch_signal(int number, int flags);
