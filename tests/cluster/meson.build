talk = executable('talk', 'talk.c')
cluster_lab = ['--with', talk, '--with', files('cluster.sh')]

test('redirect', lab, args: cluster_lab + files('test-redirect.sh'), suite: 'cluster', kwargs: tap)

fuzzers += {'hello': {'sources': files('../fuzz/hello.c'), 'dependencies': [libb4ns_internal_dep]}}

if not libcurl.found()
  foreach name : ['etcd', 'nodes', 'outages', 'table']
    skips += {name: 'the etcd module is not built'}
  endforeach
  subdir_done()
endif

test('nodes', lab, args: cluster_lab + files('test-nodes.sh'), suite: 'cluster', kwargs: tap)
test('etcd', lab, args: cluster_lab + files('test-etcd.sh'), suite: 'cluster', kwargs: tap)
test('outages', lab, args: cluster_lab + files('test-outages.sh'), suite: ['cluster', 'threads'], kwargs: tap)
test(
  'table',
  executable(
    'test-table',
    'test-table.c',
    dependencies: [etcd_client_dep, cmocka],
    link_args: '-Wl,--wrap=b4ns_redirect_set,--wrap=b4ns_redirect_remove,--wrap=b4ns_publish_set_peers,--wrap=b4ns_pods_set',
  ),
  suite: ['cluster', 'unit'],
  kwargs: tap,
)

fuzzers += {'etcd': {'sources': files('../fuzz/etcd.c'), 'dependencies': [etcd_client_dep]}}
