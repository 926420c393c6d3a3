/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Short words for what tests do with sockets. */
#include "internal.h"

/* Long enough for what should not happen to have happened, on an idle machine. */
#define QUIET_MS 100

int family_of(const char *ip)
{
	return strchr(ip, ':') ? AF_INET6 : AF_INET;
}

struct address address(const char *ip, int port)
{
	struct address made = { .in6 = { .sin6_family = family_of(ip), .sin6_port = htons(port) } };

	if (made.any.sa_family == AF_INET) {
		assert_int_equal(inet_pton(AF_INET, ip, &made.in.sin_addr), 1);
		made.length = sizeof(made.in);
	} else {
		assert_int_equal(inet_pton(AF_INET6, ip, &made.in6.sin6_addr), 1);
		made.length = sizeof(made.in6);
	}
	return made;
}

int port_of(struct address of)
{
	return ntohs(of.in.sin_port);
}

const char *ip_of(struct address of)
{
	static _Thread_local char texts[4][INET6_ADDRSTRLEN];
	static _Thread_local unsigned int next;
	char *text = texts[next++ % LENGTH(texts)];
	bool v4 = of.any.sa_family == AF_INET;

	assert_int_equal(of.length, v4 ? sizeof(of.in) : sizeof(of.in6));
	assert_non_null(inet_ntop(of.any.sa_family,
				  v4 ? (void *)&of.in.sin_addr : &of.in6.sin6_addr, text,
				  INET6_ADDRSTRLEN));
	return text;
}

struct address local_of(int fd)
{
	struct address found = { .length = sizeof(found.in6) };

	ok(getsockname(fd, &found.any, &found.length));
	return found;
}

struct address peer_of(int fd)
{
	struct address found = { .length = sizeof(found.in6) };

	ok(getpeername(fd, &found.any, &found.length));
	return found;
}

int get_option(int fd, int level, int name)
{
	int value = 0;

	ok(getsockopt(fd, level, name, &value, &(socklen_t){ sizeof(value) }));
	return value;
}

void set_option(int fd, int level, int name, int value)
{
	ok(setsockopt(fd, level, name, &value, sizeof(value)));
}

void set_timeout(int fd, int name, int ms)
{
	struct timeval time = { ms / 1000, ms % 1000 * 1000 };

	ok(setsockopt(fd, SOL_SOCKET, name, &time, sizeof(time)));
}

void set_nonblocking(int fd)
{
	ok(fcntl(fd, F_SETFL, ok(fcntl(fd, F_GETFL)) | O_NONBLOCK));
}

void close_with_reset(int fd)
{
	ok(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger)));
	close(fd);
}

int wait_for(int fd, int events)
{
	struct pollfd watched = { fd, events };

	if (ok(TEMP_FAILURE_RETRY(poll(&watched, 1, patience_ms()))) == 0)
		fail_with("gave up waiting for events %#x on descriptor %d", events, fd);
	return watched.revents;
}

bool stays_quiet(int fd)
{
	return ok(poll(&(struct pollfd){ fd, POLLIN }, 1, QUIET_MS)) == 0;
}

int tcp_socket(int family)
{
	return ok(socket(family, SOCK_STREAM, 0));
}

int nonblocking_socket(int family)
{
	return ok(socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0));
}

int bind_to(int fd, const char *ip, int port)
{
	struct address to = address(ip, port);

	return bind(fd, &to.any, to.length);
}

int connect_to(int fd, const char *ip, int port)
{
	struct address to = address(ip, port);

	return connect(fd, &to.any, to.length);
}

int dissolve(int fd)
{
	return connect(fd, &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr));
}

int dial(const char *ip, int port)
{
	int fd = tcp_socket(family_of(ip));

	if (connect_to(fd, ip, port) < 0)
		fail_with("connect to %s port %d: %s", ip, port, strerror(errno));
	return fd;
}

int listen_on(const char *ip, int port)
{
	int fd = tcp_socket(family_of(ip));

	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	ok(bind_to(fd, ip, port));
	ok(listen(fd, SOMAXCONN));
	return fd;
}

struct unseen {
	struct address address;
	int error;
};

static void root_listens(void *data, int *fd)
{
	struct unseen *unseen = data;

	set_option(*fd, SOL_SOCKET, SO_REUSEADDR, 1);
	ok(bind(*fd, &unseen->address.any, unseen->address.length));
	ok(listen(*fd, SOMAXCONN));
}

int listen_at(enum place place, const char *ip, int port)
{
	struct unseen unseen = { address(ip, port) };
	int fd = socket_at(place, family_of(ip), SOCK_STREAM);

	call(ROOT, root_listens, &unseen, sizeof(unseen), fd);
	return fd;
}

static void root_connects(void *data, int *fd)
{
	struct unseen *unseen = data;

	unseen->error = connect(*fd, &unseen->address.any, unseen->address.length) ? errno : 0;
}

int connect_unseen(int fd, const char *ip, int port)
{
	struct unseen unseen = { address(ip, port) };

	call(ROOT, root_connects, &unseen, sizeof(unseen), fd);
	errno = unseen.error;
	return errno ? -1 : 0;
}

static void root_accepts(void *data, int *fd)
{
	struct address *peer = data;

	*fd = ok(accept(*fd, &peer->any, &peer->length));
}

int accept_unseen(int listener, struct address *peer)
{
	struct address found = { .length = sizeof(found.in6) };
	int fd;

	wait_for(listener, POLLIN);
	fd = call(ROOT, root_accepts, &found, sizeof(found), listener);
	if (peer)
		*peer = found;
	return fd;
}

int dial_from(enum place place, const char *ip, int port)
{
	int fd = socket_at(place, family_of(ip), SOCK_STREAM);

	if (connect_unseen(fd, ip, port) < 0)
		fail_with("connect to %s port %d: %s", ip, port, strerror(errno));
	return fd;
}

bool is_refused(enum place from, const char *ip, int port)
{
	int fd = socket_at(from, family_of(ip), SOCK_STREAM);
	bool refused = connect_unseen(fd, ip, port) < 0 && errno == ECONNREFUSED;

	close(fd);
	return refused;
}

int far_end(void)
{
	return accept_unseen(far_listener, NULL);
}

bool is_host_socket(int fd)
{
	uint64_t cookie;

	ok(getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &(socklen_t){ sizeof(cookie) }));
	return cookie == host_cookie;
}

bool is_switched(const char *ip, int port)
{
	int fd = nonblocking_socket(family_of(ip));
	bool switched;

	connect_to(fd, ip, port);
	switched = is_host_socket(fd);
	close_with_reset(fd);
	return switched;
}

void send_text(int fd, const char *text)
{
	assert_int_equal(ok(write(fd, text, strlen(text))), strlen(text));
}

void assert_receives(int fd, const char *text)
{
	size_t length = strlen(text), have = 0;
	char received[256] = "";

	while (have < length) {
		ssize_t count;

		wait_for(fd, POLLIN);
		count = ok(read(fd, received + have, length - have));
		if (count == 0)
			break;
		have += count;
	}
	assert_string_equal(received, text);
}

void assert_read_ends(int fd, int error)
{
	wait_for(fd, POLLIN);
	if (error)
		assert_errno(read(fd, &(char){ 0 }, 1), error);
	else
		assert_int_equal(read(fd, &(char){ 0 }, 1), 0);
}

void assert_joined(int one, int other)
{
	send_text(one, "there");
	assert_receives(other, "there");
	send_text(other, "back");
	assert_receives(one, "back");
}

void assert_reaches_remote(int fd)
{
	int far = far_end();

	assert_joined(fd, far);
	close(far);
}

void assert_dials_slowly(int fd, const char *ip, enum b4ns_reason reason)
{
	uint64_t before = variant == PLAIN ? 0 : counted(B4NS_PATH_OUT_SLOW, reason);

	ok(connect_to(fd, ip, FAR_PORT));
	assert_not_switched(fd);
	assert_reaches_remote(fd);
	eventually(variant == PLAIN || counted(B4NS_PATH_OUT_SLOW, reason) == before + 1);
}

void assert_dials_fast(const char *ip)
{
	int fd = dial(ip, FAR_PORT);

	assert_switched(fd);
	assert_reaches_remote(fd);
	close(fd);
}

int web_listener(void)
{
	return listen_on("0.0.0.0", WEB_INSIDE);
}

int web_listener_with(const char *ip, int level, int name, int value)
{
	int fd = tcp_socket(family_of(ip));

	set_option(fd, level, name, value);
	ok(bind_to(fd, ip, WEB_INSIDE));
	ok(listen(fd, SOMAXCONN));
	return fd;
}

int web_client_at(const char *source, int port, int type)
{
	int fd = socket_at(REMOTE, family_of(source), type);

	ok(bind_to(fd, source, port));
	ok(connect_unseen(fd, family_of(source) == AF_INET ? HOST4 : HOST6, WEB_OUTSIDE));
	return fd;
}

int web_client(void)
{
	return dial_from(REMOTE, HOST4, WEB_OUTSIDE);
}

struct pair accept_client(int listener, enum place from, const char *ip)
{
	struct pair pair = { dial_from(from, ip, WEB_OUTSIDE) };

	wait_for(listener, POLLIN);
	pair.server = ok(accept(listener, NULL, NULL));
	assert_joined(pair.client, pair.server);
	return pair;
}

void close_pair(struct pair pair)
{
	close(pair.client);
	close(pair.server);
}

int udp_server(const char *ip, int port)
{
	int fd = ok(socket(family_of(ip), SOCK_DGRAM, 0));

	ok(bind_to(fd, ip, port));
	return fd;
}

int udp_client(enum place from, const char *ip, int port)
{
	int fd = socket_at(from, family_of(ip), SOCK_DGRAM);

	ok(connect_unseen(fd, ip, port));
	return fd;
}

struct address exchange(int server, int client)
{
	struct address peer = { .length = sizeof(peer.in6) };
	char text[8] = "";

	send_text(client, "ping");
	wait_for(server, POLLIN);
	assert_int_equal(recvfrom(server, text, sizeof(text), 0, &peer.any, &peer.length), 4);
	assert_string_equal(text, "ping");
	ok(sendto(server, "pong", 4, 0, &peer.any, peer.length));
	assert_receives(client, "pong");
	return peer;
}
