liburing = dependency('liburing', required: false)

harness = declare_dependency(
  link_whole: static_library(
    'harness',
    'harness/agent.c',
    'harness/container.c',
    'harness/embedder.c',
    'harness/network.c',
    'harness/options.c',
    'harness/places.c',
    'harness/processes.c',
    'harness/scenario.c',
    'harness/sockets.c',
    include_directories: public_include,
    dependencies: [cmocka, libseccomp],
  ),
  include_directories: include_directories('harness'),
  dependencies: [cmocka, libb4ns_internal_dep, libseccomp, threads],
)

shortage = declare_dependency(
  link_whole: static_library('shortage', 'shortage.c', override_options: ['b_sanitize=none']),
  link_args: '-rdynamic',
)

# NAME: what test-NAME.c needs beyond the harness, and its further suites
programs = {
  'accept': {'dependencies': liburing},
  'concurrency': {'suite': ['threads']},
  'connect': {'suite': ['threads']},
  'decision': {},
  'direct': {'suite': ['threads']},
  'engine': {},
  'epoll': {'suite': ['threads']},
  'filter': {},
  'host': {},
  'inlet': {'dependencies': liburing, 'suite': ['threads']},
  'kernel': {'suite': ['unsanitized']},
  'property': {},
  'publish': {'suite': ['threads']},
  'redirect': {},
  'relay': {'suite': ['threads']},
  'review': {},
  'rules': {},
  'scale': {},
  'seal': {'dependencies': liburing, 'link_args': '-Wl,--wrap=setsockopt'},
  'shortage': {'dependencies': shortage},
  'stack': {},
  'stale': {},
  'state': {},
  'waiting': {},
}
if host_machine.cpu_family() == 'x86_64'
  programs += {'32bit': {}}
else
  skips += {'32bit': 'it calls the kernel as i386 does, which takes x86-64'}
endif

foreach name, extra : programs
  if not extra.get('dependencies', harness).found()
    skips += {name: 'liburing is missing'}
    continue
  endif
  program = executable(
    'test-' + name,
    'test-@0@.c'.format(name),
    link_args: extra.get('link_args', []),
    dependencies: [harness, extra.get('dependencies', [])],
  )
  test(name, lab, args: program, suite: ['e2e'] + extra.get('suite', []), kwargs: tap)
endforeach
