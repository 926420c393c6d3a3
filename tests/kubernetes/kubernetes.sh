# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# An apiserver on the test host; containerd, kubelet and kube-proxy on each node. Pods name their
# node and services their endpoints, so there is no scheduler and no controller manager.
. hosts.sh

export PATIENCE=${PATIENCE:-180}
api_url=https://$switch:6443
token=test-cluster
sandbox=docker.io/library/sandbox:test
core=api/v1/namespaces/default

# api METHOD PATH: the body, unless it is a GET, comes from the standard input
api() {
	local body=(--json @-)

	[ "$1" != GET ] || body=()
	curl -sS --fail-with-body --insecure --oauth2-bearer "$token" -X "$1" "${body[@]}" "$api_url/$2"
}

start_apiserver() {
	openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
	echo "$token,admin,1,system:masters" >tokens.csv
	kube-apiserver --etcd-servers "$etcd_url" --bind-address "$switch" --advertise-address "$switch" \
		--cert-dir certificates --token-auth-file tokens.csv --service-cluster-ip-range 10.96.0.0/16 \
		--service-account-issuer "$api_url" --service-account-key-file accounts.key \
		--service-account-signing-key-file accounts.key --disable-admission-plugins ServiceAccount \
		--enable-priority-and-fairness=false >apiserver.log 2>&1 &
	apiserver=$!
	disown
	jq -n --arg server "$api_url" --arg token "$token" '{"current-context": "test",
		clusters: [{name: "test", cluster: {$server, "insecure-skip-tls-verify": true}}],
		users: [{name: "test", user: {$token}}],
		contexts: [{name: "test", context: {cluster: "test", user: "test"}}]}' >kubeconfig
}

# The image has busybox alone. Pods mount the host's /usr.
make_image() {
	mkdir -p image/root/{usr,etc,tmp}
	cp /usr/bin/busybox image/root
	ln -s usr/{bin,lib,lib64,sbin} image/root
	cp /etc/{passwd,group} image/root/etc
	tar -C image/root -cf image/layer.tar .
	jq -n --arg layer "sha256:$(sha256sum <image/layer.tar | cut -c -64)" \
		--arg architecture "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')" '{$architecture, os: "linux",
		config: {Entrypoint: ["/busybox", "sleep", "100000"]},
		rootfs: {type: "layers", diff_ids: [$layer]}}' >image/config.json
	jq -n --arg tag "$sandbox" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' \
		>image/manifest.json
	tar -C image -cf image.tar manifest.json config.json layer.tar
}

# configure_node N PLUGIN: for a machine that delegates no cgroups
configure_node() {
	as-user mkdir "cni$1" "bin$1"
	as-user ln -s /usr/lib/cni/* "$B4NS_PREFIX"/libexec/cni/bypass4netns "bin$1"
	network_config "$1" "$2" >"cni$1/pods.conflist"
	as-user tee "containerd$1.toml" >/dev/null <<-END
		version = 2
		root = "/mnt/containerd"

		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "$sandbox"
		disable_cgroup = true
		disable_apparmor = true
		disable_hugetlb_controller = true
		restrict_oom_score_adj = true

		[plugins."io.containerd.grpc.v1.cri".cni]
		bin_dir = "$shared/bin$1"
		conf_dir = "$shared/cni$1"

		[plugins."io.containerd.grpc.v1.cri".containerd]
		snapshotter = "native"

		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"

		# A user may have 200 keys, and each container would take one.
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
		NoNewKeyring = true
	END
	jq -n '{kind: "KubeletConfiguration", apiVersion: "kubelet.config.k8s.io/v1beta1",
		featureGates: {KubeletInUserNamespace: true}, cgroupsPerQOS: false, enforceNodeAllocatable: [],
		failSwapOn: false, localStorageCapacityIsolation: false, enableServer: false,
		authentication: {webhook: {enabled: false}}, authorization: {mode: "AlwaysAllow"},
		clusterDNS: ["10.96.0.10"], clusterDomain: "cluster.local", volumePluginDir: "/mnt/volumes",
		evictionHard: {"memory.available": "1Mi"}}' >"kubelet$1.json"
}

# start_services N PROXY_MODE
start_services() {
	spawn "node$1" "containerd$1" containerd --config "$shared/containerd$1.toml"
	wait_for on_node "$1" test -S /run/containerd/containerd.sock
	on_node "$1" ctr -n k8s.io images import --snapshotter native image.tar >/dev/null
	wait_for api GET "$core" >/dev/null 2>&1
	spawn "node$1" "kubelet$1" kubelet --config "kubelet$1.json" --kubeconfig kubeconfig \
		--hostname-override "node$1" --node-ip 10.0.2.100
	spawn "node$1" "proxy$1" kube-proxy --kubeconfig kubeconfig --hostname-override "node$1" \
		--proxy-mode "$2" --cluster-cidr 10.244.0.0/16 --feature-gates KubeletInUserNamespace=true \
		--conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
		--conntrack-tcp-timeout-close-wait 0
}

# start_cluster KIND: node 1 has kube-proxy's iptables mode, and node 2 its nftables mode
start_cluster() {
	local n

	begin
	start_apiserver
	make_image
	for n in 1 2; do
		start_host "$n"
		start_supervisor "$n"
		if [ "$1" = rootlesskit ]; then
			configure_node "$n" bypass4netns
			on_host "$n" b4ns setup containerd --all --config "containerd$n.toml" >>setup.log
		else
			configure_node "$n" portmap
			on_host "$n" b4ns setup podman >>setup.log
		fi
		start_node "$n" "$1"
	done
	start_services 1 iptables
	start_services 2 nftables
}

# create_pod NAME N [JQ_FILTER]: the filter edits its manifest
create_pod() {
	make_shell "$1"
	jq -n --arg name "$1" --arg nodeName "node$2" --arg image "$sandbox" '{
		metadata: {$name},
		spec: {$nodeName, terminationGracePeriodSeconds: 1, enableServiceLinks: false,
			volumes: [{name: "usr", hostPath: {path: "/usr"}}, {name: "lab", hostPath: {path: env.LAB}}],
			containers: [{name: "main", $image, imagePullPolicy: "Never",
				command: [env.LAB + "/test/bin/pod-shell", $name], workingDir: (env.LAB + "/shared"),
				env: [{name: "PATH", value: env.LAB_PATH}],
				securityContext: {seccompProfile: {type: "RuntimeDefault"}},
				volumeMounts: [{name: "usr", mountPath: "/usr", readOnly: true},
					{name: "lab", mountPath: env.LAB}]}]}} | '"${3:-.}" |
		api POST "$core/pods" >/dev/null
}

delete_pods() {
	api DELETE "$core/pods" <<<'{}' >/dev/null
}

# pods_are COUNT [PHASE]
pods_are() {
	sleep 0.5
	[ "$(api GET "$core/pods${2:+?fieldSelector=status.phase=$2}" | jq '.items | length')" = "$1" ]
}

address_of() {
	api GET "$core/pods/$1" | jq -er .status.podIP
}

# create_service NAME CLUSTER_IP PROTOCOL PORT NODE_PORT POD
create_service() {
	local values=(--arg name "$1" --arg clusterIP "$2" --arg protocol "$3" --argjson port "$4"
		--argjson nodePort "$5" --arg pod "$(address_of "$6")")

	jq -n "${values[@]}" '{metadata: {$name},
		spec: {type: "NodePort", $clusterIP, ports: [{$protocol, $port, $nodePort}]}}' |
		api POST "$core/services" >/dev/null
	jq -n "${values[@]}" '{metadata: {$name, labels: {"kubernetes.io/service-name": $name}},
		addressType: "IPv4", ports: [{name: "", $protocol, $port}], endpoints: [{addresses: [$pod]}]}' |
		api POST apis/discovery.k8s.io/v1/namespaces/default/endpointslices >/dev/null
}
