bypass4netnsd(1)

# NAME

bypass4netnsd - give rootless nerdctl's containers host sockets

# SYNOPSIS

*bypass4netnsd* [*--socket* _PATH_] [_OPTION_]...

# DESCRIPTION

*bypass4netnsd* is *b4ns-supervisor*(1) behind the REST API that nerdctl calls
for a container with the annotation nerdctl/bypass4netns=true. Run it as the
containers' user, outside RootlessKit's namespaces. The runtime must be runc:
crun connects before nerdctl has announced the container.

nerdctl chooses the seccomp filter. It traps *close*(2), *fcntl*(2) and
*setsockopt*(2), which makes those slower, and not *accept*(2), so published
ports are relayed. A server still sees its client's address. *--direct* avoids
the relay for TCP.

# OPTIONS

*--socket* _PATH_
	The API's socket, for this user alone; the default is
	_$XDG_RUNTIME_DIR/bypass4netnsd.sock_.

*--multinode-etcd-address* _URL_, *--multinode-host-address* _IP_
	The same as *--etcd* and *--node-address*.

*--multinode*, *--handle-c2c-connections*, *--tracer*, *--com-socket* _PATH_, *--b4nn-executable* _PATH_
	Accepted for existing service files, and without effect.

All options of *b4ns-supervisor*(1) apply too, but for *--listener-socket*, *-p*,
*--one-container* and *--idle-exit*. So do its signals, environment and exit status.

# API

*GET /v1/bypass*
	Answers 200, with an array of {"id", "pid", "spec"}. The pid is the
	daemon's, for every container.

*POST /v1/bypass*
	Claims a container's ports and listens for its runtime, then answers 201
	with {"id", "pid", "spec"}.

*DELETE /v1/bypass/*_ID_
	Releases the ports, removes the socket and the pid file, and answers 200. A
	container that still runs is served until it ends.

The body of a POST, of 4 MiB at most, has these members:

*id*, *socketPath*
	Required: the container, and where its runtime will connect.

*pidFilePath*, *logFilePath*
	Files for the daemon's process id, and for the messages about this
	container.

*portMapping*
	An array of {"protos", "parentIP", "parentPort", "childPort"}. The protos
	are "tcp", which is the default, and "udp". An empty parentIP means every
	address. A "childIP" is not used: ports lead to the container's own address.

*ignoreSubnets*
	An array of subnets that stay on the slow path. "auto" is always in effect.

*ignoreBind*
	If true, no port is published.

An error has the body {"message": _TEXT_} and the status 400 (a bad request), 404
or 405 (no such bypass, path or method), 409 (the id or a port is in use), 413 or
503 (out of memory or descriptors).

# EXAMPLES

Start the daemon and a container:

	systemctl --user enable --now bypass4netnsd.socket

	nerdctl run -d --annotation nerdctl/bypass4netns=true -p 8080:80 nginx

List what it serves:

```
bypass4netnsd &
api=$XDG_RUNTIME_DIR/bypass4netnsd.sock
until test -S "$api"; do sleep 0.1; done
curl -s --unix-socket "$api" http://localhost/v1/bypass
```

# SEE ALSO

*b4ns-supervisor*(1), *b4ns-status*(1), *b4ns-publish*(1)
