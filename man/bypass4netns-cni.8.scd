bypass4netns-cni(8)

# NAME

bypass4netns-cni - CNI plugin for accelerated rootless pods

# SYNOPSIS

*libexec/cni/bypass4netns*

# DESCRIPTION

A container runtime runs this plugin, after the one that makes the pod's device.
It gives the pod's hostPorts, TCP and UDP, to *b4ns-supervisor*(1), which opens
them on the real host. Servers see their clients' real addresses.

If the supervisor has *--etcd*, it also registers the pod there. TCP connections
from other nodes' accelerated pods then use host sockets in place of the overlay
network, provided that the rules of both nodes let them pass. The server sees
the client pod's address.

The plugin cannot accelerate a pod by itself: see *b4ns-setup*(1) for containerd.
A node that runs inside one container with *bypass4netns.nested=true* needs
neither.

# CONFIGURATION

Link the plugin into the runtime's folder of CNI plugins, and add this to the end
of the network's _plugins_:

```
{
  "type": "bypass4netns",
  "capabilities": {
    "portMappings": true,
    "io.kubernetes.cri.pod-annotations": true
  }
}
```

*portMappings*
	Up to 4096 hostPorts. A _hostIP_ is an address of the real host. Leave the
	capability out where something else opens the host's ports.

*io.kubernetes.cri.pod-annotations*
	The pod's annotations, which count as in *b4ns-setup*(1).

# COMMANDS

The plugin follows versions 0.3.0 to 1.1.0 of the CNI specification.

*ADD*
	Publishes all of the hostPorts or none, and passes the previous result on.
	It starts a supervisor if it can. A pod without hostPorts starts even if
	there is none.

*DEL*
	Releases the ports. It may be repeated, and needs neither the namespace nor
	a supervisor. If it never comes, the ports go with the pod's last process.

*CHECK*
	Fails if no supervisor holds one of the hostPorts.

*GC*
	Releases the ports of this network's pods that are not listed as valid.

*STATUS*, *VERSION*
	Always succeed.

# EXIT STATUS

0, or 1 with an error in JSON on the standard output. Its codes are:

*1*
	The version is not supported, or lacks the command.

*2*
	A hostPort is neither TCP nor UDP.

*4*
	A *CNI_* variable is missing or invalid.

*5*, *6*
	The configuration cannot be read, or is not JSON.

*7*
	It is invalid, or has no _prevResult_.

*11*
	There is no supervisor for now, or it lacks descriptors or memory.

*100*
	The supervisor refuses: a port is taken or privileged, or an annotation is wrong.

*101*
	*CHECK* misses a hostPort.

# SEE ALSO

*b4ns-setup*(1), *b4ns-status*(1), *b4ns-supervisor*(1)
