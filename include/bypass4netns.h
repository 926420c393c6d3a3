/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef BYPASS4NETNS_H
#define BYPASS4NETNS_H

/*
 * libbypass4netns gives a rootless container's TCP connections host sockets.
 *
 * An embedder does three things.  It creates a listener: a descriptor to which a seccomp filter
 * sends the container's connection-making calls.  It has the listener's notifications handled, from
 * outside the container and in the host's network namespace.  And it registers the ports that the
 * container publishes.  All that follows those three sections is optional.
 *
 *	fd = b4ns_filter_install(B4NS_FILTER_KILLABLE);  // in the container; pass it out
 *	b4ns_ctx_new(&ctx, &err);
 *	b4ns_container_new(ctx, "web", 0, &container);
 *	b4ns_publish_add(ctx, container, "8080:80", &err);
 *	b4ns_container_add_listener(container, fd, pid, B4NS_FILTER_KILLABLE);
 *	b4ns_container_run(container);
 *
 * Errors.  A function that can fail returns a negative errno, and writes its out-parameters only
 * on success.  One that takes a struct b4ns_error also explains the failure there.
 *
 * Descriptors.  The library duplicates those that it is given; the caller keeps the original.
 * Those that it returns are borrowed unless the function says otherwise.  All are close-on-exec.
 *
 * Threads.  Each container may have a thread of its own.  Calls marked "any thread" never wait
 * for a container.  Calls marked "set-up" must precede the first b4ns_container_add_listener()
 * on that container or, for a context, the first b4ns_container_new().  Callbacks run on whichever
 * thread has something to say, and may call only the b4ns_container_get_*() functions.
 *
 * The library never exits, installs no signal handler and keeps no global state.  It may start
 * threads for a container, with all signals blocked, and short-lived children that raise no
 * SIGCHLD.  Its objects do not survive fork().
 */

#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct b4ns_ctx;
struct b4ns_container;
struct seccomp_notif;

/**
 * struct b4ns_error - why a call failed
 * @message: one printable line that names the cause and, where there is one, the remedy
 *
 * Every function that takes one also accepts NULL.
 */
struct b4ns_error {
	char message[256];
};

/* ---- 1. Creating a listener ---- */

/**
 * enum b4ns_filter_flag - what kind of filter is meant
 * @B4NS_FILTER_KILLABLE: it is loaded with SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV.  Only then may
 *	the library write to a caller's memory, which it needs to hand over inbound connections and
 *	to show the container's own address.  Claiming it falsely can corrupt that memory.  Ignored
 *	on a kernel that lacks the flag.
 * @B4NS_FILTER_DIRECT: it is for a container with B4NS_CONTAINER_DIRECT
 * @B4NS_FILTER_FOREIGN: (b4ns_container_add_listener() only) its rules are not ours, so nothing
 *	but connect(2) is assumed to be trapped
 * @B4NS_FILTER_PASSIVE: (b4ns_container_add_listener() only) the embedder receives its
 *	notifications, and passes them to b4ns_container_handle()
 * @B4NS_FILTER_IP_ONLY: connect(2) is trapped only with an address of 16, 28 or 128 bytes, so that
 *	Unix sockets cost nothing.  An IP address of another length takes the slow path, past any
 *	policy or redirect.
 * @B4NS_FILTER_NO_PORTS: the container has neither ports nor redirects, so accept(2),
 *	getpeername(2) and getsockopt(2) are not trapped.  A port that is published later is relayed.
 * @B4NS_FILTER_HOST_ADDRESS: with B4NS_FILTER_NO_PORTS, the container has the host's addresses, as
 *	under pasta, so getsockname(2) is not trapped.  A connection for which it would show another
 *	address takes the slow path.
 *
 * The last three are since 0.2.  They make the filter trap less, and are ignored in direct mode.
 */
enum b4ns_filter_flag {
	B4NS_FILTER_KILLABLE = 1 << 0,
	B4NS_FILTER_DIRECT = 1 << 1,
	B4NS_FILTER_FOREIGN = 1 << 2,
	B4NS_FILTER_PASSIVE = 1 << 3,
	B4NS_FILTER_IP_ONLY = 1 << 4,
	B4NS_FILTER_NO_PORTS = 1 << 5,
	B4NS_FILTER_HOST_ADDRESS = 1 << 6,
};

/**
 * b4ns_filter_install() - put the calling thread, and all that it starts, under our filter
 * @flags: a mask of enum b4ns_filter_flag
 *
 * Sets no_new_privs if the caller lacks CAP_SYS_ADMIN in its user namespace.  Trapped calls block
 * from now on until the listener is served; sendmsg(2), to pass it on, is not among them.  Where the
 * kernel has SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV, it is set.
 *
 * Return: the listener, which the caller owns; -EBUSY if the thread is under one already; -EINVAL.
 * Since: 0.1
 */
int b4ns_filter_install(unsigned int flags);

/**
 * b4ns_filter_add_rules() - add our rules to a libseccomp filter
 * @scmp_ctx: an scmp_filter_ctx that holds no rule of its own for the calls that we trap
 * @flags: a mask of enum b4ns_filter_flag
 *
 * A trapped call is allowed to proceed.  Where the default action is not SCMP_ACT_ALLOW, the
 * untrapped forms of those calls are allowed too.
 *
 * B4NS_FILTER_KILLABLE has seccomp_load(3) set that flag.  A libseccomp before 2.6 cannot, so the
 * calls whose answers need it are then left untrapped, and published ports are relayed.  Either way
 * the same @flags are right for b4ns_container_add_listener().
 *
 * Return: 0, -EINVAL, or libseccomp's error.
 * Since: 0.1
 */
int b4ns_filter_add_rules(void *scmp_ctx, unsigned int flags);

/**
 * struct b4ns_filter_form - those uses of a call that have certain bits in their arguments
 * @trapped: non-zero if they are trapped
 * @mask: for each argument, the bits that count; often none
 * @value: what those bits are
 */
struct b4ns_filter_form {
	int trapped;
	uint64_t mask[6];
	uint64_t value[6];
};

/**
 * struct b4ns_filter_rule - one trapped call
 * @syscall: its name
 * @socketcall: its number under socketcall(2), where it is trapped in every form; or 0
 * @n_forms: 0 if it is always trapped
 * @forms: each use of the call matches exactly one of these
 */
struct b4ns_filter_rule {
	const char *syscall;
	unsigned int socketcall;
	unsigned int n_forms;
	const struct b4ns_filter_form *forms;
};

/**
 * b4ns_filter_get_rule() - list our rules, to write them in another format
 * @flags: a mask of enum b4ns_filter_flag
 * @index: counts from 0
 *
 * Return: a static rule, or NULL past the last.
 * Since: 0.1
 */
const struct b4ns_filter_rule *b4ns_filter_get_rule(unsigned int flags, unsigned int index);

/**
 * b4ns_filter_format_metadata() - say what kind of filter it is, for OCI's "listenerMetadata"
 * @flags: a mask of enum b4ns_filter_flag
 * @ret: has room for B4NS_METADATA_MAX bytes
 *
 * Since: 0.2
 */
void b4ns_filter_format_metadata(unsigned int flags, char *ret);
#define B4NS_METADATA_MAX 64

/**
 * b4ns_filter_parse_metadata() - the flags for a listener that a runtime has handed over
 * @metadata: the "metadata" of its message, or NULL
 *
 * Return: a mask of enum b4ns_filter_flag; B4NS_FILTER_FOREIGN if the filter is another program's,
 * or a later version's that this one does not understand.
 * Since: 0.2
 */
unsigned int b4ns_filter_parse_metadata(const char *metadata);

/* ---- 2. Handling its notifications ---- */

/**
 * b4ns_ctx_new() - create a context
 *
 * The caller's network namespace becomes "the host".
 *
 * Return: 0, -ENOSYS on a kernel without B4NS_FEATURE_BASE, -ENOMEM or -EMFILE.
 * Since: 0.1
 */
int b4ns_ctx_new(struct b4ns_ctx **ret, struct b4ns_error *err);

/**
 * b4ns_ctx_free() - free a context, after its containers, and release its ports
 * @ctx: may be NULL
 *
 * Since: 0.1
 */
void b4ns_ctx_free(struct b4ns_ctx *ctx);

/**
 * enum b4ns_container_flag - how a container is served
 * @B4NS_CONTAINER_DIRECT: replace its published TCP listeners with unsealed host
 *	sockets.  Such a container can reach the host's loopback by racing.
 * @B4NS_CONTAINER_NESTED: also serve network namespaces that are wired to it by veth
 * @B4NS_CONTAINER_EXPORT: publish each TCP port that it listens on, at a free host port that
 *	serves only the addresses given to b4ns_publish_set_peers()
 * @B4NS_CONTAINER_NO_SHARED_PORTS: it never takes a port that was published with no container
 * @B4NS_CONTAINER_POD: other nodes' pods reach it through b4ns_pods_listen()
 */
enum b4ns_container_flag {
	B4NS_CONTAINER_DIRECT = 1 << 0,
	B4NS_CONTAINER_NESTED = 1 << 1,
	B4NS_CONTAINER_EXPORT = 1 << 2,
	B4NS_CONTAINER_NO_SHARED_PORTS = 1 << 3,
	B4NS_CONTAINER_POD = 1 << 4,
};

/**
 * b4ns_container_new() - create the state for one container (any thread)
 * @ctx: must outlive the container
 * @name: copied; it starts each log message
 * @flags: a mask of enum b4ns_container_flag
 *
 * Return: 0, -EINVAL, -ENOMEM or -EMFILE.
 * Since: 0.1
 */
int b4ns_container_new(struct b4ns_ctx *ctx, const char *name, unsigned int flags,
		       struct b4ns_container **ret);

/**
 * b4ns_container_free() - free a container and release its ports
 * @container: may be NULL; no other call on it may be under way
 *
 * Connections that were switched go on; relayed ones are reset.  Calls that were waiting stay in
 * the journal.  Once the last copy of a listener is closed, its calls fail with ENOSYS for good.
 *
 * Since: 0.1
 */
void b4ns_container_free(struct b4ns_container *container);

/**
 * b4ns_container_add_listener() - serve a seccomp listener (any thread)
 * @fd: duplicated
 * @pid: a process in the container's network namespace, or 0 to go by the first caller.  Only the
 *	first listener's counts.
 * @flags: a mask of enum b4ns_filter_flag
 *
 * A container has a listener for its first process and one for each exec session, 4096 at most.
 * Each is dropped when its last process has gone.
 *
 * Return: 0; -EBADF if @fd is no listener; -ESHUTDOWN if the container has ended; -EINVAL, -E2BIG,
 * -ENOMEM or -EMFILE.
 * Since: 0.1
 */
int b4ns_container_add_listener(struct b4ns_container *container, int fd, pid_t pid,
				unsigned int flags);

/**
 * b4ns_container_hold() - serve a network namespace whether or not it has a listener (any thread)
 * @netns_fd: duplicated; the container's network namespace.  Or -1, to end the hold.
 *
 * For a pod, whose ports come before its first process and outlast each one.  While the container
 * is held it does not end, and its ports take clients even if no listen(2) has been trapped: those
 * of a server that is under no filter are relayed.
 *
 * Return: 0; -ESHUTDOWN if the container has ended; -EBADF if that is no network namespace; -EMFILE.
 * Since: 0.2
 */
int b4ns_container_hold(struct b4ns_container *container, int netns_fd);

/**
 * b4ns_container_run() - serve the container until it ends or is stopped
 *
 * The fastest way to serve it, and the only one in which a slow caller holds up no other: while the
 * container makes calls, up to 64 further threads answer them.  Signals reach the calling thread only while it waits.  A container
 * has ended when it has had a listener, has none now, is not held, and its relayed data has been passed on.
 *
 * Return: 1 if it has ended, 0 if it was stopped, or a negative errno.
 * Since: 0.1
 */
int b4ns_container_run(struct b4ns_container *container);

/**
 * b4ns_container_stop() - make the current or next b4ns_container_run() return
 *
 * Any thread, or a signal handler.
 *
 * Since: 0.1
 */
void b4ns_container_stop(struct b4ns_container *container);

/**
 * b4ns_container_get_fd() - a descriptor that is readable when there is work to dispatch
 *
 * For the embedder's own event loop, in place of b4ns_container_run().
 *
 * Return: the descriptor.
 * Since: 0.1
 */
int b4ns_container_get_fd(struct b4ns_container *container);

/**
 * b4ns_container_dispatch() - do a bounded amount of the work that is ready
 *
 * Does not wait for the network.  It does read the caller's memory, and waits for the caller to
 * take a socket.  A container can make both slow, so those that distrust each other need a thread
 * each.
 *
 * Return: 1 if the container has ended, 0 if not, or a negative errno.
 * Since: 0.1
 */
int b4ns_container_dispatch(struct b4ns_container *container);

/**
 * b4ns_container_handle() - answer a notification that the embedder has received
 * @notification: from a listener that was added with B4NS_FILTER_PASSIVE; copied
 *
 * The library sends the reply, now or later, so the container must also be run or dispatched.
 * That may be on another thread.
 *
 * Return: 1 if the library has taken the call, 0 if it is not one of ours, or -ENOENT if the
 * container has no such listener.
 * Since: 0.1
 */
int b4ns_container_handle(struct b4ns_container *container,
			  const struct seccomp_notif *notification);

/**
 * b4ns_filter_covers() - whether a notification may be for one of our rules, under any flags
 *
 * For an embedder that shares a listener with other handlers, and has no container to pass it to.
 * Such a call is safe to let continue.
 *
 * Return: 1 or 0.
 * Since: 0.1
 */
int b4ns_filter_covers(const struct seccomp_notif *notification);

/* ---- 3. The publish map ---- */

/**
 * b4ns_publish_add() - claim host ports and lead them to container ports (any thread)
 * @container: whose ports they are; or NULL to share them, in which case each belongs to the first
 *	container that listens on it (for UDP: to the first container) until that one ends
 * @spec: [[IP:][HOST[-HOST]]:]CTR[-CTR][/tcp|/udp], with an IPv6 address in brackets; several may be
 *	separated by commas.  With no host port, a free one is picked.
 *
 * Each port takes a descriptor for each family.  On failure, nothing is published.
 *
 * Return: 0, -EINVAL, -EADDRINUSE, -EACCES, -EADDRNOTAVAIL, -EMFILE or -ENOMEM.
 * Since: 0.1
 */
int b4ns_publish_add(struct b4ns_ctx *ctx, struct b4ns_container *container, const char *spec,
		     struct b4ns_error *err);

/**
 * b4ns_publish_ensure() - b4ns_publish_add(), but for the ports that are so published already
 *
 * A caller that cannot know whether its last call had an effect can repeat this one.  Any thread.
 *
 * Return: as b4ns_publish_add().
 * Since: 0.2
 */
int b4ns_publish_ensure(struct b4ns_ctx *ctx, struct b4ns_container *container, const char *spec,
			struct b4ns_error *err);

/**
 * b4ns_publish_add_port() - b4ns_publish_add() for one port, given as numbers (any thread)
 * @protocol: IPPROTO_TCP or IPPROTO_UDP
 * @host_address: an IP address, or NULL for all of both families
 * @host_port: or 0, to have a free one picked
 *
 * Return: the host port, or the errors of b4ns_publish_add().
 * Since: 0.2
 */
int b4ns_publish_add_port(struct b4ns_ctx *ctx, struct b4ns_container *container, int protocol,
			  const char *host_address, unsigned int host_port,
			  unsigned int container_port, struct b4ns_error *err);

/**
 * b4ns_publish_remove() - release the ports that match @spec (any thread)
 * @container: whose ports they are, shared ones included; or NULL for the shared ports
 *
 * Open TCP connections go on.
 *
 * Return: 0, -EINVAL, -ENOENT or -ENOMEM.
 * Since: 0.1
 */
int b4ns_publish_remove(struct b4ns_ctx *ctx, struct b4ns_container *container, const char *spec,
			struct b4ns_error *err);

/**
 * b4ns_publish_clear() - release all ports that were published for @container (any thread)
 * @container: it keeps the shared ports that it has; NULL to release those
 *
 * Since: 0.2
 */
void b4ns_publish_clear(struct b4ns_ctx *ctx, struct b4ns_container *container);

/**
 * b4ns_publish_check() - check the syntax of @spec, and claim nothing
 *
 * Return: 0, -EINVAL or -ENOMEM.
 * Since: 0.1
 */
int b4ns_publish_check(const char *spec, struct b4ns_error *err);

/**
 * enum b4ns_port_flag - where a port or its socket came from
 * @B4NS_PORT_SHARED: it was published with no container
 * @B4NS_PORT_EXPORTED: B4NS_CONTAINER_EXPORT published it
 * @B4NS_PORT_PICKED: the library picked its host port
 * @B4NS_PORT_ACTIVATED: a service manager listens on its socket too, so the library never stops
 *	listening, and keeps the socket for another use when the port is released
 * @B4NS_PORT_REMOVED: (b4ns_publish_take_changes() only) it is no longer published
 */
enum b4ns_port_flag {
	B4NS_PORT_SHARED = 1 << 0,
	B4NS_PORT_EXPORTED = 1 << 1,
	B4NS_PORT_PICKED = 1 << 2,
	B4NS_PORT_ACTIVATED = 1 << 3,
	B4NS_PORT_REMOVED = 1 << 4,
};

/**
 * struct b4ns_port - one host socket of the publish map; later versions may add to its end
 * @spec: this port alone, in the syntax of b4ns_publish_add(), such as "0.0.0.0:8080:80/tcp"
 * @host: the host's address and port
 * @protocol: IPPROTO_TCP or IPPROTO_UDP
 * @container_port: in host byte order
 * @flags: a mask of enum b4ns_port_flag
 * @fd: the socket
 * @owner: the container that it leads to now, or NULL
 * @id: no other port has it, and b4ns_publish_restore() keeps it (since 0.2)
 */
struct b4ns_port {
	const char *spec;
	const struct sockaddr *host;
	int protocol;
	unsigned int container_port;
	unsigned int flags;
	int fd;
	struct b4ns_container *owner;
	uint64_t id;
};

/** typedef b4ns_port_fn - sees one port, which is valid until it returns; non-zero stops the walk */
typedef int (*b4ns_port_fn)(void *userdata, const struct b4ns_port *port);

/**
 * b4ns_publish_foreach() - list published ports, in the order of their publication (any thread)
 * @container: list those that it owns; or NULL for all
 *
 * No lock is held while @fn runs, so it may block, and may call b4ns_publish_remove().  The
 * port's owner is not freed before it returns.  If the port is removed meanwhile, its descriptor
 * stops being a socket.
 *
 * Return: 0, or what stopped the walk.
 * Since: 0.1
 */
int b4ns_publish_foreach(struct b4ns_ctx *ctx, struct b4ns_container *container, b4ns_port_fn fn,
			 void *userdata);

/* ---- Settings and callbacks ---- */

/**
 * typedef b4ns_log_fn - receives one printable line, with no newline
 * @priority: as in syslog(3)
 */
typedef void (*b4ns_log_fn)(void *userdata, int priority, const char *message);

/**
 * b4ns_ctx_set_log() - receive messages up to @max_priority (set-up)
 *
 * The library is silent until this is called.  Each container may cause 20 messages in 10 seconds;
 * those at LOG_DEBUG, one for each connection, are not limited.
 *
 * Since: 0.1
 */
void b4ns_ctx_set_log(struct b4ns_ctx *ctx, int max_priority, b4ns_log_fn fn, void *userdata);

/**
 * typedef b4ns_change_fn - says that @container's address or ports have changed
 *
 * The ports change when the container takes a shared port or exports one.
 */
typedef void (*b4ns_change_fn)(void *userdata, struct b4ns_container *container);

/**
 * b4ns_ctx_set_change_callback() - hear of changes that containers make (set-up)
 *
 * Since: 0.1
 */
void b4ns_ctx_set_change_callback(struct b4ns_ctx *ctx, b4ns_change_fn fn, void *userdata);

/**
 * b4ns_container_set_log() - also receive this container's messages here (any thread)
 * @fn: or NULL, to stop; on return the former one is no longer running.  It should not block.
 *
 * Since: 0.2
 */
void b4ns_container_set_log(struct b4ns_container *container, int max_priority, b4ns_log_fn fn,
			    void *userdata);

/**
 * b4ns_ctx_reserve_descriptors() - let the library keep the lowest descriptor numbers (set-up)
 *
 * Speeds up programs that add a socket to an epoll before they connect it, as nginx does.  It takes
 * the free numbers below 512, or below a sixteenth of RLIMIT_NOFILE if that is less, so call it
 * early, and not in a process that uses select(2).
 *
 * Return: 0, -EALREADY or -EMFILE.
 * Since: 0.2
 */
int b4ns_ctx_reserve_descriptors(struct b4ns_ctx *ctx);

/**
 * b4ns_container_ignore() - never switch connections with these subnets (set-up)
 * @cidrs: addresses or prefixes, separated by commas or white space; at most 4096 in all
 *
 * Adds to the list; on failure, adds nothing.
 *
 * Return: 0, -EINVAL, -E2BIG or -ENOMEM.
 * Since: 0.1
 */
int b4ns_container_ignore(struct b4ns_container *container, const char *cidrs,
			  struct b4ns_error *err);

/**
 * b4ns_container_set_outbound_address() - pick the source of switched connections (set-up)
 * @address: one of the host's addresses; call once for each family
 *
 * Return: 0, -EINVAL or -EADDRNOTAVAIL.
 * Since: 0.1
 */
int b4ns_container_set_outbound_address(struct b4ns_container *container, const char *address,
					struct b4ns_error *err);

/**
 * b4ns_container_set_uplink() - vouch for the container's way out (set-up)
 * @ifname: a device in the container through which it can reach all that the host can
 *
 * Needed only for a network stack other than slirp4netns or pasta; the library finds theirs.
 *
 * Return: 0 or -EINVAL.
 * Since: 0.1
 */
int b4ns_container_set_uplink(struct b4ns_container *container, const char *ifname);

/**
 * enum b4ns_verdict - a policy's answer
 * @B4NS_VERDICT_SWITCH: switch, if the library's own checks agree
 * @B4NS_VERDICT_SLOW: leave the connection on the slow path
 * @B4NS_VERDICT_REFUSE: fail the call with EACCES
 */
enum b4ns_verdict {
	B4NS_VERDICT_SWITCH,
	B4NS_VERDICT_SLOW,
	B4NS_VERDICT_REFUSE,
};

/**
 * typedef b4ns_policy_fn - judges one TCP connect(2)
 * @tid: the calling thread
 * @destination: AF_INET or AF_INET6; a mapped address is shown as AF_INET
 *
 * A refusal is not a firewall: a caller can change the address after it has been read.
 */
typedef enum b4ns_verdict (*b4ns_policy_fn)(void *userdata, pid_t tid,
					    const struct sockaddr *destination, socklen_t length);

/**
 * b4ns_container_set_policy() - judge each destination (set-up)
 *
 * Since: 0.1
 */
void b4ns_container_set_policy(struct b4ns_container *container, b4ns_policy_fn fn, void *userdata);

/* ---- Surviving a crash ---- */

/**
 * b4ns_container_get_journal() - the descriptor that lets another process take over (any thread)
 *
 * The kernel delivers a notification once.  The journal is shared memory that holds those not yet
 * answered, and the counters.  Keep a copy, with the listeners, in a process that outlives this one.
 *
 * Return: the descriptor.
 * Since: 0.1
 */
int b4ns_container_get_journal(struct b4ns_container *container);

/**
 * b4ns_container_resume() - take over from a process that has gone (set-up)
 * @journal_fd: duplicated; it replaces the container's own journal
 *
 * Publish the ports and add the listeners again afterwards; their open calls are then answered.
 *
 * Return: 0, -EPROTO if that is no journal, -ENOMEM or -EMFILE.
 * Since: 0.1
 */
int b4ns_container_resume(struct b4ns_container *container, int journal_fd);

/**
 * b4ns_publish_take_changes() - list the ports that have changed since the last call (any thread)
 *
 * Those are the ones that are new, that have another owner, or that were listed before and are now
 * removed.  To keep a copy of the map by their ids, call this after each change of your own, after
 * b4ns_container_free(), and soon after each b4ns_change_fn.  @fn runs as for
 * b4ns_publish_foreach(); a port that it has seen is not listed again.
 *
 * Return: 0, or what stopped the walk.
 * Since: 0.2
 */
int b4ns_publish_take_changes(struct b4ns_ctx *ctx, b4ns_port_fn fn, void *userdata);

/**
 * b4ns_publish_restore() - publish a port again that another process has listed (any thread)
 * @port: only its spec, flags, id, owner and fd are read, also by later versions.  The descriptor is
 *	duplicated; if it is not that port's socket, or is -1, the port is claimed anew and
 *	counts as changed.
 *
 * Return: as b4ns_publish_add().
 * Since: 0.2
 */
int b4ns_publish_restore(struct b4ns_ctx *ctx, const struct b4ns_port *port,
			 struct b4ns_error *err);

/**
 * b4ns_publish_offer_socket() - have b4ns_publish_add() use a socket that is bound already
 * @fd: duplicated; a TCP or UDP socket from socket activation, or from a process that has gone
 * @flags: a mask of enum b4ns_port_flag, which the port that uses it takes on
 *
 * Any thread.  It is used for a port with the same protocol, address and number.  An activated
 * socket also serves a port that names no address.
 *
 * Return: 0, -EINVAL, -ENOMEM or -EMFILE.
 * Since: 0.1
 */
int b4ns_publish_offer_socket(struct b4ns_ctx *ctx, int fd, unsigned int flags);

/**
 * b4ns_publish_assign() - give @container the shared ports that match @spec (any thread)
 *
 * They are then its own until it ends, as if it had been the first to listen.  After
 * b4ns_container_resume(), this keeps another container from taking its ports.
 *
 * Return: 0, -EINVAL, -ENOMEM, or -ENOENT if no such port is without an owner.
 * Since: 0.1
 */
int b4ns_publish_assign(struct b4ns_ctx *ctx, struct b4ns_container *container, const char *spec,
			struct b4ns_error *err);

/**
 * b4ns_listener_check() - check that @fd is a seccomp listener
 *
 * Return: 0 or -EBADF.
 * Since: 0.1
 */
int b4ns_listener_check(int fd);

/**
 * b4ns_listener_pass() - receive one call, and let it take the slow path
 * @fd: a listener that has polled as readable, and that nobody else receives from
 *
 * Needs no memory and no descriptor, so it works where serving does not.
 *
 * Return: 0, -ENOENT if the caller has gone or was interrupted, or another negative errno.
 * Since: 0.1
 */
int b4ns_listener_pass(int fd);

/**
 * b4ns_listener_pass_waiting() - let the calls that a former process left take the slow path
 * @fd: a listener that nobody serves
 * @journal_fd: its container's journal
 *
 * Those include each blocking accept(2) on a published port. One that was being given its
 * connection is left for b4ns_container_resume().
 *
 * Return: 0, -EBADF, -EPROTO if that is no journal, -ENOMEM or -EMFILE.
 * Since: 0.2
 */
int b4ns_listener_pass_waiting(int fd, int journal_fd);

/* ---- Exported ports and redirects ---- */

/**
 * b4ns_container_get_address() - the container's own address (any thread)
 * @family: AF_INET or AF_INET6
 *
 * Return: 0, or -EADDRNOTAVAIL if none is known yet.
 * Since: 0.1
 */
int b4ns_container_get_address(struct b4ns_container *container, int family,
			       struct sockaddr_storage *ret);

/**
 * b4ns_publish_set_peers() - say which clients exported ports serve (any thread)
 * @cidrs: as for b4ns_container_ignore(); replaces the list, which starts empty
 *
 * Return: 0, -EINVAL, -E2BIG or -ENOMEM.
 * Since: 0.1
 */
int b4ns_publish_set_peers(struct b4ns_ctx *ctx, const char *cidrs, struct b4ns_error *err);

/**
 * enum b4ns_redirect_flag - how far a redirect is trusted
 * @B4NS_REDIRECT_GRAFT: a target may be on the host's loopback, or be "unix:PATH".  Such targets
 *	are relayed.  Leave it out for entries that come from the network.
 */
enum b4ns_redirect_flag {
	B4NS_REDIRECT_GRAFT = 1 << 0,
};

/**
 * b4ns_redirect_set() - send connections for one address elsewhere (any thread)
 * @ctx: or NULL, only to check the entry
 * @from: ADDRESS:PORT, as containers dial it; not a loopback, wildcard or multicast address
 * @targets: up to 256 of ADDRESS:PORT, separated by commas.  They are used in turn, and one that
 *	fails is skipped for 5 seconds.  A target that has an entry of its own is looked up once more.
 * @flags: a mask of enum b4ns_redirect_flag
 *
 * Replaces any entry for @from.  The table holds 1,000,000 entries.
 *
 * Return: 0, -EINVAL, -EPERM for a target that needs B4NS_REDIRECT_GRAFT, -E2BIG or -ENOMEM.
 * Since: 0.1
 */
int b4ns_redirect_set(struct b4ns_ctx *ctx, const char *from, const char *targets,
		      unsigned int flags, struct b4ns_error *err);

/**
 * b4ns_redirect_remove() - drop the entry for @from (any thread)
 * @ctx: or NULL, only to check @from
 *
 * Return: 0, -EINVAL or -ENOENT.
 * Since: 0.1
 */
int b4ns_redirect_remove(struct b4ns_ctx *ctx, const char *from, struct b4ns_error *err);

/* ---- Pods on several nodes ---- */

/**
 * b4ns_pods_listen() - let other nodes' pods reach this context's pods on host sockets (set-up)
 * @address: the IPv4 address at which the other nodes reach this one
 * @port: or 0 for any free one
 *
 * A pod is a container with B4NS_CONTAINER_POD, or a namespace in one with B4NS_CONTAINER_NESTED.
 * Its node is the namespace at the other end of its veth.  A connection is switched only where both
 * nodes would pass it untouched through a VXLAN, Geneve or IPIP device, which it otherwise takes.
 * The port serves the addresses given to b4ns_publish_set_peers().  This starts a thread.
 *
 * Return: 0, -EINVAL, -EALREADY, -EADDRINUSE, -EACCES, -EMFILE or -ENOMEM.
 * Since: 0.2
 */
int b4ns_pods_listen(struct b4ns_ctx *ctx, const char *address, unsigned int port,
		     struct b4ns_error *err);

/**
 * typedef b4ns_pod_fn - sees one pod's address; non-zero stops the walk
 * @contact: IP:PORT/KEY, for the other nodes.  Whoever knows the key can pose as any pod.
 */
typedef int (*b4ns_pod_fn)(void *userdata, const char *pod, const char *contact);

/**
 * b4ns_pods_foreach() - list this context's pods (any thread)
 *
 * The change callback says when to list them again.  So does freeing a container.
 *
 * Return: 0, or what stopped the walk.
 * Since: 0.2
 */
int b4ns_pods_foreach(struct b4ns_ctx *ctx, b4ns_pod_fn fn, void *userdata);

/**
 * b4ns_pods_set() - say where another node's pod is (any thread)
 * @ctx: or NULL, only to check the entry
 * @contact: as that node's b4ns_pods_foreach() gave it; or NULL, to forget @pod
 *
 * The table holds 1,000,000 pods.
 *
 * Return: 0, -EINVAL, -E2BIG or -ENOMEM.
 * Since: 0.2
 */
int b4ns_pods_set(struct b4ns_ctx *ctx, const char *pod, const char *contact,
		  struct b4ns_error *err);

/* ---- Counters ---- */

/** enum b4ns_path - what became of a connection; later versions may add to the end */
enum b4ns_path {
	B4NS_PATH_OUT_SWITCHED,
	B4NS_PATH_OUT_REDIRECTED,
	B4NS_PATH_OUT_SLOW,
	B4NS_PATH_OUT_REFUSED,
	B4NS_PATH_IN_SWITCHED,
	B4NS_PATH_IN_RELAYED,
	B4NS_PATH_IN_REFUSED,
	B4NS_PATH_UDP_RELAYED,
	B4NS_PATH_BIND_SWITCHED,
	B4NS_PATH_BIND_SLOW,
};

/** enum b4ns_reason - why it was not switched; later versions may add to the end */
enum b4ns_reason {
	B4NS_REASON_NONE,
	B4NS_REASON_LOCAL,
	B4NS_REASON_ON_LINK,
	B4NS_REASON_OTHER_NETWORK,
	B4NS_REASON_NO_ROUTE,
	B4NS_REASON_OTHER_DEVICE,
	B4NS_REASON_NO_UPLINK,
	B4NS_REASON_UPLINK_OPTIONS,
	B4NS_REASON_INTERNAL_NETWORK,
	B4NS_REASON_FIREWALL,
	B4NS_REASON_RESTRICTED,
	B4NS_REASON_OTHER_NAMESPACE,
	B4NS_REASON_HOST_NETWORK,
	B4NS_REASON_HOST_ROUTE,
	B4NS_REASON_IGNORED,
	B4NS_REASON_POLICY,
	B4NS_REASON_BOUND,
	B4NS_REASON_SOCKET_OPTION,
	B4NS_REASON_FAST_OPEN,
	B4NS_REASON_EPOLL,
	B4NS_REASON_DUPLICATE,
	B4NS_REASON_NO_ACCESS,
	B4NS_REASON_RESOURCES,
	B4NS_REASON_IPV6_CLIENT,
	B4NS_REASON_LOOPBACK_CLIENT,
	B4NS_REASON_ASYMMETRIC_ROUTE,
	B4NS_REASON_ACCEPT_UNTRAPPED,
	B4NS_REASON_NO_LISTENER,
	B4NS_REASON_NOT_A_PEER,
	B4NS_REASON_GRAFT,
	B4NS_REASON_UDP,
	B4NS_REASON_OWN_ADDRESS,
	B4NS_REASON_NODE_DECLINED,
	B4NS_REASON_NODE_SILENT,
	B4NS_REASON_HOST_TUNNEL,
	B4NS_REASON_HOST_NAT,
};

/**
 * b4ns_container_get_count() - how many connections took @path for @reason (any thread)
 *
 * Return: the count; 0 for an unknown @path or @reason.
 * Since: 0.1
 */
uint64_t b4ns_container_get_count(struct b4ns_container *container, enum b4ns_path path,
				  enum b4ns_reason reason);

/**
 * b4ns_path_name() - a stable name, such as "out-switched"
 *
 * Return: a static string, or NULL past the last path.
 * Since: 0.1
 */
const char *b4ns_path_name(enum b4ns_path path);

/**
 * b4ns_reason_name() - a stable name, such as "firewall"
 *
 * Return: a static string, or NULL past the last reason.
 * Since: 0.1
 */
const char *b4ns_reason_name(enum b4ns_reason reason);

/**
 * b4ns_reason_description() - the reason as a phrase for people
 *
 * Return: a static string, or NULL past the last reason.
 * Since: 0.1
 */
const char *b4ns_reason_description(enum b4ns_reason reason);

/* ---- The library and the kernel ---- */

/**
 * b4ns_version() - the version of the library in use, such as "0.1.0"
 *
 * Since: 0.1
 */
const char *b4ns_version(void);

/**
 * enum b4ns_feature - what the running kernel offers
 * @B4NS_FEATURE_BASE: all that the library cannot do without (Linux 5.15, with kcmp(2))
 * @B4NS_FEATURE_KILLABLE: SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (Linux 5.19)
 * @B4NS_FEATURE_THREAD_PIDFD: callers whose main thread has exited can be served (Linux 6.9)
 * @B4NS_FEATURE_SEAL: this process can bind a socket to a device
 */
enum b4ns_feature {
	B4NS_FEATURE_BASE = 1 << 0,
	B4NS_FEATURE_KILLABLE = 1 << 1,
	B4NS_FEATURE_THREAD_PIDFD = 1 << 2,
	B4NS_FEATURE_SEAL = 1 << 3,
};

/**
 * b4ns_kernel_features() - try the kernel's features
 *
 * Return: a mask of enum b4ns_feature.
 * Since: 0.1
 */
unsigned int b4ns_kernel_features(void);

#ifdef __cplusplus
}
#endif

#endif
