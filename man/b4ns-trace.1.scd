b4ns-trace(1)

# NAME

b4ns-trace - list the calls that a command makes on each socket

# SYNOPSIS

*b4ns trace* [*--json*] [*-o* _FILE_] *--* _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

Runs _COMMAND_ under *strace*(1), with no privilege and no container. When it
and all its children have ended, *b4ns trace* lists the calls on each socket in
order, and says what would keep that socket on the slow path. A socket is
followed across *dup*(2), *fork*(2), threads and *SCM_RIGHTS*. No payload is
shown. To end a server, interrupt it, or send *b4ns trace* a SIGTERM.

Each call has one of the seven classes of the bypass4netns paper:

*creation*
	socket, socketpair; and accept, for the socket that it returns

*configuration*
	setsockopt, fcntl, ioctl

*connection*
	connect, bind, listen, accept

*status*
	getsockopt, getsockname, getpeername

*derivation*
	dup, F_DUPFD, fork, clone; and a message that carries the socket

*communication*
	reads, writes, sendfile, splice, poll, select, epoll_ctl

*close*
	close, shutdown; and whatever else closes a descriptor, such as execve

A repeated communication call is listed once, with its count. After 200 of them
on one socket, the rest are only counted. A trace holds 200,000 sockets.

# REASONS

The names are those of *b4ns-status*(1), but for *not-tcp*. Routes, firewalls,
the container's address and io_uring do not show in a trace, so "fast" speaks only
for a socket's calls.

*udp*, *not-tcp*
	Only TCP is switched.

*local*
	It dials a loopback, wildcard, link-local or multicast address, or listens
	on the loopback.

*bound*
	It was bound to a device, or to a port outside 32768 to 60999, before it
	connected.

*socket-option*
	It has an option that a host socket cannot be given.

*fast-open*
	It connects by a send with MSG_FASTOPEN.

*duplicate*
	More than one descriptor referred to it when it connected.

*epoll*
	It had an EPOLLONESHOT entry when it connected.

*other-namespace*
	Its process has entered another network namespace.

*ipv6-client*, *loopback-client*
	It was accepted from such a client.

# OPTIONS

*-o*, *--output* _FILE_
	Write the report there, not to standard output.

*--json*
	Report one object, with *exit_status* and *sockets*. Without *-o*, the
	standard output of _COMMAND_ goes to standard error.

Each member of *sockets* has these, less what is unknown:

*id*, *domain*, *type*, *protocol*, *local*, *peer*
	Which socket it is.

*role*
	client, listener, accepted, pair, unconnected or inherited. An accepted
	socket has the *id* of its *listener*.

*path*, *slow*
	fast, slow or none; and an array of *reason* and *detail*.

*calls*
	An array of *class*, *syscall*, *pid*, *arguments*, *result* and *times*.

*counts*, *omitted*
	All calls by class, and how many of them are not listed.

# EXIT STATUS

That of _COMMAND_, or 128 plus the signal that killed it; 127 if strace could
not run it; 125 if *b4ns trace* failed; 2 for a wrong command line.

# EXAMPLES

```
b4ns trace -- curl -so /dev/null http://example.org/
b4ns trace --json -- curl -s --local-port 4000 http://example.org/ |
	jq '.sockets[] | select(.path == "slow") | .slow'
```

# SEE ALSO

*b4ns*(1), *b4ns-status*(1), *strace*(1)
