b4ns-check(1)

# NAME

b4ns-check - try what this machine allows

# SYNOPSIS

*b4ns check*

# DESCRIPTION

Prints one line for each subject below, and a remedy for each problem. It
changes nothing and sends no packet. Run it as the user who will run the
containers, from where they will be started.

*ok*
	Nothing to do.

*note*
	Something is slower, or one way of use is closed.

*FAIL*
	Nothing can be accelerated.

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

routes
	Whether a destination in the main table has more than one device.

slow path
	Whether *slirp4netns*(1) or *pasta*(1) is on PATH, and /dev/net/tun opens.

crun, runc, podman, Docker
	Whether the version on PATH can hand over a listener, and with which flags.

podman hook
	Whether *b4ns-setup*(1) has been run, and is still in effect.

# EXIT STATUS

1 if a line says *FAIL*, or else 0.

# EXAMPLES

```
b4ns check && b4ns setup podman
```

# SEE ALSO

*b4ns*(1)
