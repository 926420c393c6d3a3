b4ns-supervisor(1)

# NAME

b4ns-supervisor - give rootless containers host sockets

# SYNOPSIS

*b4ns-supervisor* [*--listener-socket* _PATH_] [*-p* _SPEC_]... [_OPTION_]...

# DESCRIPTION

*b4ns-supervisor* serves any number of containers. After *b4ns-setup*(1) it is
started when it is needed. For containers whose seccomp profile comes from
*b4ns profile*, start it yourself, as their user and in the host's network
namespace. Each container's seccomp listener is handed over on a Unix socket,
which only the same user may use.

Exec sessions join their container, and containers in one network namespace
share its ports.

The process that you start is the _keeper_. It holds the listeners and ports,
and runs one child, the _worker_, which it replaces if that dies. Both run with
no_new_privs, under a seccomp filter of their own.

# OPTIONS

*--listener-socket* _PATH_
	Where runtimes connect; the default is
	_$XDG_RUNTIME_DIR/bypass4netns.sock_. The socket appears once the ports
	have been claimed.

*-p*, *--publish* [[_IP_:][_HOST_[-_HOST_]]:]_CTR_[-_CTR_][/tcp|/udp]
	Claim host ports at start. Each leads to the first container that listens
	on it (for UDP, to the first container) until that one ends. Without
	_HOST_, a free port is picked and logged. Write an IPv6 address in
	brackets. Where containers must not have each other's ports, give each its
	own, by the engine's *-p* or by annotation.

*--ignore* _CIDR_[,_CIDR_]...
	Leave connections with these subnets on the slow path. The container's own
	networks need not be listed.

*--direct*
	Replace published TCP listeners with host sockets. Inbound
	connections then cost nothing, but a container can reach the host's
	loopback by racing. Use it with *b4ns profile --direct*.

*--nested*
	Also serve network namespaces inside a container, such as Usernetes pods.

*--outbound-address* _IP_
	Make switched connections from this address of the host. Give one for each
	family.

*--redirect* _ADDR_:_PORT_=_TARGET_[,_TARGET_]...
	Send connections for one address to the targets in turn. A target is
	_ADDR_:_PORT_, which may be on the host's loopback, or unix:_PATH_.

*--one-container*
	Serve one container and end with it, or after 30 seconds if no runtime has
	connected. Annotations are not read, and *--exit-fd* counts only until the
	container has come.

*--idle-exit* _SECONDS_
	End after so long with no container and no request. A supervisor that the
	runtime wrapper starts for one engine has this.

*--ready-fd* _N_
	When ready, write one byte to descriptor _N_ and close it.

*--exit-fd* _N_
	Stop when descriptor _N_ is readable or hung up.

*--pid-file* _FILE_
	Write the keeper's process id to _FILE_, and remove that at the end.

*--log-file* _FILE_
	Append the log to _FILE_, as well as to standard error.

*--debug*
	Log each connection and its path. *b4ns-debug*(1) does that for one running
	container.

*-h*, *--help*, *-V*, *--version*
	Show the help or the version.

## Several nodes

*--etcd* _URL_[,_URL_]..., *--node-address* _IP_
	Register the published ports in etcd under this node's address, and
	redirect connections to other nodes' containers.

*--pod-port* _PORT_
	The TCP port at which other nodes reach this node's pods; by default, any
	free one. See *bypass4netns-cni*(8).

*--etcd-cacert* _FILE_, *--etcd-cert* _FILE_, *--etcd-key* _FILE_
	The authority to trust, and the client's certificate and key.

*--etcd-prefix* _KEY_
	Where the keys live; the default is /bypass4netns.

*--etcd-ttl* _SECONDS_
	How long a dead node's entries last; the default is 10.

*--export*
	Publish every TCP port that a container listens on, to registered nodes
	only.

# ANNOTATIONS

These apply to one container, and to later ones in its network namespace that
give no settings of their own. Ports and subnets add to the options; the others
replace them.

*bypass4netns*=true|false
	With false, nothing is switched, and the container gets no port of *-p*.

*bypass4netns.publish*=_SPEC_[,_SPEC_]...
	Ports for this container's network namespace, claimed when it starts.

*bypass4netns.ignore*=_CIDR_[,_CIDR_]..., *bypass4netns.outbound-address*=_IP_
	As the options.

*bypass4netns.direct*, *bypass4netns.nested*, *bypass4netns.export*=true|false
	As the options.

*bypass4netns.pod*=true|false
	Other nodes' pods may reach it at *--pod-port*. *bypass4netns-cni*(8) sets this.

If an annotation that starts with *bypass4netns* is unknown or malformed, or its
port cannot be had, the supervisor logs that and kills the container's first
process.

# SIGNALS

SIGTERM and SIGINT stop the supervisor. It names each container that still runs:
that one's connections fail with ENOSYS until it is restarted. SIGHUP is
ignored.

# ENVIRONMENT

*XDG_RUNTIME_DIR*
	Holds the default socket, and the control socket in _b4ns/_. Without it,
	_/run/user/UID_ or else _/tmp/b4ns-UID_ is used.

*LISTEN_PID*, *LISTEN_FDS*, *LISTEN_FDNAMES*
	See *sd_listen_fds*(3). A Unix socket takes the place of
	*--listener-socket*. A TCP or UDP socket serves the published port with its
	number, which may be a privileged one. Without *-p*, it goes only to a
	container that asks for that host port.

*JOURNAL_STREAM*
	If standard error leads to the journal, log lines there have no time.

*NOTIFY_SOCKET*
	Receives readiness, and copies of the descriptors that carry containers
	across a restart; see *sd_notify*(3).

# EXIT STATUS

0 after a stop that was asked for, 1 if it could not start, 2 for a wrong
command line.

# EXAMPLES

Serve one nginx on port 8080:

```
b4ns-supervisor -p 8080:80 &
b4ns profile >seccomp.json
until b4ns publish list | grep 8080; do sleep 0.1; done
podman run -d --security-opt seccomp=seccomp.json docker.io/library/nginx
b4ns status
```

Have systemd start it when the first container comes:

	systemctl --user enable --now b4ns-supervisor.socket

# SEE ALSO

*b4ns*(1), *b4ns-setup*(1), *b4ns-status*(1), *b4ns-publish*(1),
*bypass4netnsd*(1), *libbypass4netns*(3)
