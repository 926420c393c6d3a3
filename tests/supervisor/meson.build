manager = executable('manager', 'manager.c', dependencies: tools_common_dep)
test(
  'supervisor-parts',
  executable('test-parts', 'test-parts.c', dependencies: [supervisor_dep, cmocka]),
  suite: ['supervisor', 'unit'],
  kwargs: tap,
)

helpers = ['--with', files('supervised.sh')]
foreach helper : [
  executable('client', 'client.c', dependencies: tools_common_dep),
  executable('courier', 'courier.c', dependencies: tools_common_dep),
  manager,
  executable('traffic', 'traffic.c', dependencies: threads, kwargs: unsanitized),
  shared_module('fail-alloc', 'fail-alloc.c', name_prefix: '', kwargs: unsanitized),
  shared_module(
    'crash-parser',
    'crash-parser.c',
    name_prefix: '',
    dependencies: [json_c, dependency('dl')],
    kwargs: unsanitized,
  ),
]
  helpers += ['--with', helper]
endforeach

scripts = {
  'lifecycle': ['threads'],
  'hostile': [],
  'serving': ['threads'],
  'pods': ['threads'],
  'launch': [],
  'seeing': ['threads'],
  'crash': [],
  'probes': [],
  'expiry': ['unsanitized'],
  'faults': ['unsanitized'],
  'leaks': ['unsanitized'],
}
fuzzers += {
  'handover': {'sources': files('../fuzz/handover.c'), 'dependencies': supervisor_dep},
  'stored-name': {'sources': files('../fuzz/stored-name.c'), 'dependencies': supervisor_dep},
}
if libmicrohttpd.found()
  scripts += {'nerdctl': []}
  fuzzers += {
    'nerdctl': {'sources': files('../fuzz/nerdctl.c'), 'dependencies': nerdctl_request_dep},
  }
else
  skips += {'supervisor-nerdctl': 'bypass4netnsd is not built'}
endif

if get_option('systemd').disabled()
  skips += {'supervisor-systemd': 'the units are not built'}
else
  scripts += {'systemd': ['unsanitized']}
endif

foreach name, suites : scripts
  test(
    'supervisor-' + name,
    lab,
    args: [helpers, files('test-@0@.sh'.format(name))],
    suite: ['supervisor'] + suites,
    kwargs: tap,
  )
endforeach
