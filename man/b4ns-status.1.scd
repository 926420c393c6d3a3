b4ns-status(1)

# NAME

b4ns-status - show whether each container is accelerated, and its ports

# SYNOPSIS

*b4ns status* [*--json* | *--prometheus*] [*--watch*] [_CONTAINER_]

# DESCRIPTION

Asks each of the user's supervisors, *bypass4netnsd*(1) included. _CONTAINER_ is
a name, or the start of an id. Containers that share a network namespace are
shown as one, under the name of the eldest. A command under *b4ns run* or the
crun plugin has no supervisor, and is not shown.

Each container's first line gives one of these verdicts:

accelerated
	Nothing is amiss. Connections to its own loopback and to other containers are
	counted "as usual": they stay in the container's network.

accelerated in part; no connection has been accelerated yet
	Some connections took a slower path than they might have, or a port stays with
	the engine's forwarder. The reason follows, with a remedy if there is one.

not accelerated
	Its annotation says so, or something failed as it started.

has lost its supervisor
	Its ports are closed and its new connections fail until you restart it.

Then come whether its servers see their clients' real addresses, its ports, and
how many connections took each path since it started.

The last lines give each supervisor's version, and say if its program or library
has been replaced since it started.

# OPTIONS

*--json*
	Print one JSON object.

*--prometheus*
	Print metrics in Prometheus's text format.

*-w*, *--watch*
	Repeat every second. With *--json*, each object takes one line.

# JSON

The object has the arrays "containers", "lost", "not_accelerated" and
"supervisors". With _CONTAINER_, it is that container's element. Later versions
may add members.

A container
	"id" and, if it is known, "name"; "members", with the "id", "name" and "pid"
	of each container in its network namespace; "opted_out"; "supervisor", a
	process id; "control", that supervisor's socket; "ports"; "left_ports", with
	the "spec" and "reason" of each that the engine's forwarder keeps; and
	"connections".

A container that is lost, or not accelerated
	"id" and "name"; and "pid" or "reason".

A supervisor
	"pid", "worker_pid", "program", "version", "replaced", "control", and the
	"ports" that no container has taken.

A port
	"protocol", "host_address", "host_port" and "container_port"; "count" and
	"container_count", the lengths of the ranges that start there; "shared", if
	it came from the supervisor's *-p*; and "exported".

A connection count
	"path" and "count"; and unless it was switched, "reason" and its "description".

# METRICS

The first three have the labels "id" and "name", and "namesake" if an earlier
container has the same id.

b4ns_container_info
	1, with the "state" served, opted-out, not-accelerated or lost.

b4ns_connections_total
	A counter for each "path" and "reason". It survives restarts of the service.

b4ns_forwarder_ports
	How many of its ports and ranges stay with the engine's forwarder.

b4ns_supervisor_info
	1, with "pid", "version" and "replaced".

# EXIT STATUS

0, also if no supervisor runs; 1 if one does not answer within 10 seconds, or
there is no such container; 2 for a wrong command line.

# EXAMPLES

Why were connections not switched?

```
b4ns status --json | jq '.containers[].connections[] | select(.reason)'
```

Write a file for node_exporter's textfile collector:

```
b4ns status --prometheus >b4ns.new && mv b4ns.new b4ns.prom
```

# SEE ALSO

*b4ns*(1), *b4ns-connections*(1), *b4ns-debug*(1), *b4ns-publish*(1),
*b4ns-supervisor*(1)
