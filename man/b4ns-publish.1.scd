b4ns-publish(1)

# NAME

b4ns-publish - change a running container's ports

# SYNOPSIS

*b4ns publish add* [_CONTAINER_] _SPEC_...

*b4ns publish remove* [_CONTAINER_] _SPEC_...

*b4ns publish list* [_CONTAINER_]

# DESCRIPTION

_SPEC_ is as for *-p* in *b4ns-supervisor*(1). _CONTAINER_ is a name or the start
of an id, as *b4ns status* shows them. Containers that share a network namespace
share their ports, and a change lasts until the last of them ends. The engine
does not learn of it. If the container started with no port, the clients of those
that you add are relayed.

*add*
	Claims all of the ports or none, and then lists the container's ports.
	_CONTAINER_ may be left out while there is only one. While there is none,
	the ports go to the only supervisor, as if by *-p*.

*remove*
	Releases the ports. Open TCP connections go on. _CONTAINER_ may be left out
	if _SPEC_ names the host port.

*list*
	Prints a container and a _SPEC_ on each line. The container is "-" for a
	port that none has taken.

# EXIT STATUS

0 on success, 1 on failure, 2 for a wrong command line.

# EXAMPLES

```
b4ns setup podman --all
podman run -d --name web docker.io/library/nginx
b4ns publish add web 8080:80
b4ns publish list
b4ns publish remove 8080:80
```

# SEE ALSO

*b4ns*(1), *b4ns-status*(1), *b4ns-supervisor*(1)
