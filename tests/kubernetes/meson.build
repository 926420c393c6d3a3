kubernetes_lab = ['--with', talk, '--with', manager, '--with', files('hosts.sh'), '--with', files('pods.sh')]
kubernetes_lab += ['--with', files('node'), '--with', files('pod-shell')]

test('setup-containerd', debian13, args: files('test-setup.sh'), suite: 'kubernetes', kwargs: slow_tap)

fuzzers += {
  'cni': {'sources': files('../fuzz/cni.c'), 'dependencies': [cni_request_dep]},
  'containerd': {'sources': files('../fuzz/containerd.c'), 'dependencies': b4ns_parts},
}

if not libcurl.found()
  skips += {'cni': 'the etcd module is not built', 'pods': 'the etcd module is not built'}
  subdir_done()
endif

test('cni', debian13, args: kubernetes_lab + files('test-plugin.sh'), suite: 'kubernetes', kwargs: slow_tap)
test('pods', debian13, args: kubernetes_lab + files('test-pods.sh'), suite: 'kubernetes', kwargs: slow_tap)
