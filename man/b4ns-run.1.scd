b4ns-run(1)

# NAME

b4ns-run - run a command in an accelerated network namespace

# SYNOPSIS

*b4ns run* [*-p* _spec_]... [_option_]... *--* _command_ [_argument_]...

# DESCRIPTION

Runs _command_ as root of new user, network and mount namespaces. Its TCP
connections to the outside are host sockets, and the rest goes through
*slirp4netns*(1) or *pasta*(1). The host's loopback is out of its reach, and
only published ports lead to it. It needs no daemon, engine or set-up.

Only the network is isolated. The command sees the user's files, Unix sockets
among them. Its _/etc/resolv.conf_ leads to the host's DNS server, even if that
listens on the host's loopback.

In the user namespace, root's files belong to _nobody_, so *ssh*(1) may refuse
those in _/etc/ssh/ssh_config.d_. Its option *-F* skips them.

*b4ns* becomes _command_, as *env*(1) does, so the process id, signals, terminal
and descriptors are the command's own. A server in the background handles the
network, ignores SIGTERM, and ends with the last process that the command
started. If the server is killed, the command's connection-making calls fail
with ENOSYS.

# OPTIONS

*-p*, *--publish* [[_ip_:][_host_[-_host_]]:]_port_[-_port_][*/tcp*|*/udp*]
	Publish ports. An IPv6 address goes in brackets. With no host port, a free
	one is picked and reported on standard error.

*--ignore* _cidr_[,_cidr_]...
	Leave these subnets on the slow path.

*--direct*
	Replace published TCP listeners with host sockets. A command that
	races its threads can then reach the host's loopback.

*--nested*
	Also accelerate network namespaces that the command makes and wires by veth.

*--redirect* _address_:_port_=_target_[,_target_]...
	Lead connections for that address to the targets in turn. A target is
	_address_:_port_, which may be on the host's loopback, or *unix:*_path_.

*--outbound-address* _ip_
	The host address that connections come from, on both paths. Give it once for
	each family.

*--network* *slirp4netns*|*pasta*
	The slow path. The default is the first of these that is on PATH.

*--keep-id*
	Run the command under the user's own ids, with no capabilities.

*-v*, *--verbose*
	Log the path that each connection takes, and the reason.

# SOCKET ACTIVATION

With *-p*, sockets that a service manager passes by LISTEN_FDS serve the
published ports that match them, and the command does not see them. That is how
to publish ports below 1024.

# EXIT STATUS

That of _command_; 125 if *b4ns* itself fails; 126 if _command_ cannot be run;
127 if it is not found.

# EXAMPLES

Fetch a page, and see which path the connection takes:

```
b4ns run --verbose -- curl -s http://example.org/
```

Serve port 80 inside as port 8080 of the host:

```
b4ns run -p 8080:80 -- socat TCP-LISTEN:80,fork EXEC:date &
until socat -u TCP:127.0.0.1:8080 - | grep .; do sleep 0.1; done
```

Let a command reach one service on the host's loopback:

```
socat TCP-LISTEN:7777,bind=127.0.0.1,fork EXEC:date &
b4ns run --redirect 10.96.0.1:13=127.0.0.1:7777 -- \\
    socat -u TCP:10.96.0.1:13,retry=30 -
```

# SEE ALSO

*b4ns*(1), *b4ns-check*(1), *sd_listen_fds*(3)
