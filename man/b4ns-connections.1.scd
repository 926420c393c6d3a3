b4ns-connections(1)

# NAME

b4ns-connections - list containers' open connections

# SYNOPSIS

*b4ns connections* [*--json*] [_CONTAINER_]

# DESCRIPTION

An accelerated connection does not pass through the container's own network, so
*ss*(8) in the container and *podman stats* miss it. This command lists those
TCP connections, and the ones that the supervisor relays from a published port.
_CONTAINER_ is a name, or the start of an id. Containers that share a network
namespace are listed together.

It reads the host's socket table and _/proc_ when you run it. Nothing is
recorded in between. A container whose runtime is in another pid namespace than
the supervisor shows only its relayed connections.

# OPTIONS

*--json*
	Print an array, with the members below. Later versions may add more.

# COLUMNS

CONTAINER ("name", "id")
	The container.

PROCESS ("process", "pid", "fd")
	One process that has the connection open, with its id on the host. A relayed
	connection has none.

PATH ("path")
	out-switched, in-switched or in-relayed.

STATE ("state"), LOCAL ("local"), PEER ("peer")
	The TCP state and the two ends, as the host sees them.

SENT ("bytes_sent"), RECEIVED ("bytes_received")
	Bytes of data. Those that were sent again count again.

RTT ("rtt_us")
	The smoothed round-trip time: milliseconds in the table, microseconds in JSON.

# EXIT STATUS

0 on success; 1 if a supervisor does not answer, or there is no such container;
2 for a wrong command line.

# EXAMPLES

How many bytes have the open connections received?

```
b4ns connections --json | jq 'map(.bytes_received) | add'
```

# SEE ALSO

*b4ns*(1), *b4ns-status*(1), *ss*(8)
