b4ns-check(1)

# NAME

b4ns-check - try what this machine allows

# SYNOPSIS

*b4ns check*

# DESCRIPTION

Prints one line for each subject below, and a remedy for each problem. No
packet leaves the machine. Run it as the user who will run the
containers, from where they will be started.

*ok*
	Nothing to do.

*note*
	Something is slower, or one way of use is closed.

*FAIL*
	Nothing is accelerated, on this machine or by that engine.

# SUBJECTS

kernel, killable waits, synchronous wake-up, thread pidfds
	The required and the optional kernel features.

seccomp listener
	Whether a listener can be installed. A process can be under only one, and
	WSL2 with mirrored networking installs its own.

seal
	Whether a socket can be bound to a device, and stays bound against a process
	in a user namespace.

user namespaces
	Whether they can be made and give capabilities. The remedy names the sysctl
	or the AppArmor rule that is in the way.

Yama, SELinux
	Whether a descriptor can be taken from a process in a user namespace, and
	whether SELinux is enforcing and lets this user give a socket its
	container's context.

supervisors
	No running container has lost its supervisor, and none of those runs a program
	that an upgrade has replaced.

routes
	Whether a destination in the main table has more than one device.

slow path
	Whether *slirp4netns*(1) or *pasta*(1) is on PATH, and /dev/net/tun opens.

containers
	Whether a running container should have been accelerated and is not, and why.

podman, docker, nerdctl, containerd
	Whether *b4ns-setup*(1) has been run and is still in effect. If so, a
	container connects to a port that *b4ns check* opens on this host's own
	address, and must get a host socket. It runs from an empty image,
	_localhost/b4ns-check_, which is removed again. No container is tried under
	containerd.

# EXIT STATUS

1 if a line says *FAIL*, or else 0.

# EXAMPLES

```
b4ns setup podman --all && b4ns check
```

# SEE ALSO

*b4ns*(1)
