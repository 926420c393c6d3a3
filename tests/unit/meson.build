test(
  'api',
  lab,
  args: [
    '--with',
    executable('test-api', 'test-api.c', dependencies: [cmocka, libb4ns_dep, libseccomp, threads]),
    ['as-user', 'CMOCKA_MESSAGE_OUTPUT=TAP', 'test-api'],
  ],
  suite: ['unit', 'threads'],
  kwargs: tap,
)
foreach name : ['decide', 'ports', 'proc']
  program = executable(
    'test-' + name,
    'test-@0@.c'.format(name),
    dependencies: [cmocka, libb4ns_internal_dep],
  )
  test(name, lab, args: program, suite: 'unit', kwargs: tap)
endforeach

foreach name : ['address', 'decision', 'publish', 'redirect', 'ruleset', 'stack', 'subnets']
  fuzzers += {
    name: {'sources': files('../fuzz/@0@.c'.format(name)), 'dependencies': libb4ns_internal_dep},
  }
endforeach
