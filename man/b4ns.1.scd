b4ns(1)

# NAME

b4ns - give rootless containers the host's network speed

# SYNOPSIS

*b4ns* _command_ [_option_]...

*b4ns* *--help* | *--version*

# DESCRIPTION

A rootless container's packets normally pass through *slirp4netns*(1) or
*pasta*(1), the slow path. With libbypass4netns, a seccomp filter sends its
connection-making calls to an unprivileged supervisor, which gives the program a
socket of the host's. *b4ns* sets that up, and shows what it does.

# COMMANDS

*b4ns-check*(1)
	Try what this machine allows.

*b4ns-run*(1)
	Run a command in an accelerated network namespace.

*b4ns-setup*(1)
	Accelerate the containers of podman, Docker, nerdctl or containerd.

*b4ns-profile*(1)
	Print a seccomp profile for podman, Docker, crun or runc.

*b4ns-status*(1)
	Show whether each container is accelerated, and its ports.

*b4ns-connections*(1)
	List containers' open connections.

*b4ns-debug*(1)
	Follow one container's debug log.

*b4ns-publish*(1)
	Change a running container's published ports.

*b4ns-service*(1)
	Edit the virtual addresses that all nodes share.

*b4ns-trace*(1)
	List the calls that a command makes on each socket.

Each command takes *--help*.

# EXIT STATUS

0 on success, 1 on failure and 2 for a wrong command line, unless the command's
own page says otherwise.

# EXAMPLES

```
b4ns check
b4ns run -- curl -s http://example.org/
```

# SEE ALSO

*b4ns-supervisor*(1), *libbypass4netns*(3)
