b4ns-setup(1)

# NAME

b4ns-setup - accelerate the containers of rootless podman, Docker, nerdctl or containerd

# SYNOPSIS

*b4ns setup* *podman*|*docker*|*nerdctl* [*--all*] [*--undo*]++
*b4ns setup containerd* [*--all*] [*--undo*] [*--config* _FILE_]

# DESCRIPTION

Sets up the calling user's engine, so that its containers and builds are
accelerated. Their ports are published as always, with *-p*, _ports:_,
_PublishPort=_ or _hostPort_, and the engine still lists them. A container keeps
its own seccomp profile.

The engine is pointed at small scripts that stand in for its OCI runtime, which
must be crun or runc, and for its port forwarders. Your other settings are kept.
A file that cannot be parsed is refused, and nothing is changed.

The command may be repeated. Do so after moving *b4ns*, or after installing,
removing or configuring a runtime or pasta; *b4ns-check*(1) says when it is due.

Podman needs nothing more. Docker and containerd must be restarted. A Docker
container that was made before keeps its runtime, so make it anew.

*containerd* is for the pods of Kubernetes, whose annotations count for all of
their containers. Their hostPorts need *bypass4netns-cni*(8).

If no supervisor can be had, or *b4ns* has been removed, containers start
unaccelerated, and the engine forwards their ports. The cause goes to the system
log, and *b4ns-check*(1) shows it while the container runs.

# OPTIONS

*--all*
	Accelerate every container that does not have the annotation
	*bypass4netns=false*. Without this, only those that have one of the
	annotations below are accelerated. The last *b4ns setup* counts.

*--undo*
	Restore what was there, and name the running containers that need the
	supervisor until they are restarted. While the engine runs, the scripts stay,
	and only call its own programs; a later *--undo* removes them.

*--config* _FILE_
	The settings of containerd, of version 2 or later. It is remembered until
	*--undo*.

# ANNOTATIONS

*bypass4netns*=*true*|*false*
	Accelerate the container. Any annotation below implies *true*.

*bypass4netns.publish*=_spec_[,_spec_]...
	Publish ports that the engine does not know of, in the syntax of *-p*. Podman
	4 splits *--annotation* at commas, unless the whole argument is in double
	quotes: *--annotation '"bypass4netns.publish=8080:80,8443:443"'*.

*bypass4netns.ignore*=_cidr_[,_cidr_]...++
*bypass4netns.direct*=*true*|*false*++
*bypass4netns.nested*=*true*|*false*++
*bypass4netns.export*=*true*|*false*++
*bypass4netns.outbound-address*=_ip_
	As the options of *b4ns-supervisor*(1) with these names.

An unknown or malformed annotation of ours stops the container from starting, and
so does a port in *bypass4netns.publish* that cannot be had. The engine's error
names the cause.

# FILES

_~/.local/lib/bypass4netns/ENGINE/_
	The scripts, and for Docker a copy of _daemon.json_ as it was.

_~/.config/containers/containers.conf.d/zz-bypass4netns.conf_
	Podman: puts the scripts first in _runtimes_ and _helper_binaries_dir_.

_~/.config/docker/daemon.json_
	Docker: gets _default-runtime_, _runtimes_ and _userland-proxy-path_. Docker
	does not start if one of them is also on its command line.

_~/.config/containerd/config.toml_
	containerd: its default runtime gets _BinaryName_ and _pod_annotations_. Each
	line that is added or switched off is marked with a comment. Before
	containerd 2, an imported file with CRI settings overrides all of them.

_~/.config/systemd/user/SERVICE.service.d/bypass4netns.conf_
	Has the service start with *b4ns-supervisor.socket*. For _docker_ it sets
	DOCKER_BUILDKIT_RUNC_COMMAND, and for nerdctl's _containerd_ and _buildkit_
	PATH. Without systemd, set that variable yourself, and start
	*b4ns-supervisor*(1) outside the engine.

$XDG_CONFIG_HOME stands in for _~/.config_ if it is set.

# EXAMPLES

```
b4ns setup podman --all
podman run -d -p 8080:80 docker.io/library/nginx
b4ns status
```

# SEE ALSO

*b4ns*(1), *b4ns-check*(1), *b4ns-status*(1), *bypass4netns-cni*(8),
*containers.conf*(5), *dockerd*(8)
