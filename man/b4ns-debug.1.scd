b4ns-debug(1)

# NAME

b4ns-debug - follow one container's debug log

# SYNOPSIS

*b4ns debug* _CONTAINER_

# DESCRIPTION

Turns on the debug log of a running container, and prints it: a line for each
connection, with the time, its path, its address and, if it was not accelerated,
the reason. _CONTAINER_ is a name, or the start of an id. Other containers and
the supervisor's own log are not affected.

The debug log is on only while this command runs. It ends when you interrupt it,
when the container ends or the supervisor restarts, or when another *b4ns debug*
follows the same container. If its output is read too slowly, lines are dropped
and the container is not held up.

# EXIT STATUS

0 when the log has ended, 1 if there is no such container, 2 for a wrong command
line.

# EXAMPLES

Which connections of "web" are slow?

	b4ns debug web | grep -v switched

# SEE ALSO

*b4ns*(1), *b4ns-status*(1), *b4ns-connections*(1)
