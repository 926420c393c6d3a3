b4ns-profile(1)

# NAME

b4ns-profile - print a seccomp profile that hands connections to the supervisor

# SYNOPSIS

*b4ns profile* [*--listener-socket* _path_] [*--base* _file_]
\[*--runtime* *crun*|*runc*] [*--oci*] [_option_]...

# DESCRIPTION

Prints a base profile with the rules of libbypass4netns merged in. A rule that
permits one of the connection-making calls becomes one that traps it, under the
same conditions. Denials stay as they are, so the result permits nothing that
the base denied.

Some conditions leave no way to trap a call, such as a denial of *listen*(2) for
certain arguments in a profile that allows everything else. That call is left
alone, with a warning, and the supervisor then relays inbound connections.

A base that has SCMP_ACT_NOTIFY rules for another agent is refused, because a
container can have only one listener. A base may have 4 MiB and 4096 rules.

# OPTIONS

*--listener-socket* _path_
	Where *b4ns-supervisor*(1) listens. The default is the same as there:
	_$XDG_RUNTIME_DIR/bypass4netns.sock_.

*--base* _file_
	The profile to start from, in the format of podman or Docker; or a
	config.json that has one; or *-* for standard input. The default is podman's:
	_seccomp_profile_ in *containers.conf*(5), _/etc/containers/seccomp.json_ or
	_/usr/share/containers/seccomp.json_. It is an error if there is none.

*--runtime* *crun*|*runc*
	The runtime that will load the profile. For *crun*, the default, it asks for
	SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV if this kernel has that flag. Without
	it inbound connections are relayed. runc accepts the flag only from version
	1.5, for which either value works.

*--oci*
	Print the _linux.seccomp_ object of a config.json. Rules for other
	architectures, kernels and capabilities are left out.

*--capabilities* _list_
	With *--oci*, the container's capabilities, separated by commas, or ALL. The default
	is none.

*--plugin*
	Like *--oci*, for the crun plugin: with no _listenerPath_.

*--direct*
	Also trap the calls that direct mode needs. A container in direct mode can
	reach the host's loopback by racing.

*--multinode*
	For a supervisor that has *--etcd*. The rules are the usual ones.

# EXAMPLES

```
b4ns profile >b4ns.json
b4ns-supervisor &
until [ -S "$XDG_RUNTIME_DIR/bypass4netns.sock" ]; do sleep 0.1; done
podman run --rm --security-opt seccomp=b4ns.json \\
    docker.io/library/nginx curl -s http://example.org/
```

# SEE ALSO

*b4ns*(1), *b4ns-setup*(1), *b4ns-supervisor*(1), *seccomp_unotify*(2)
