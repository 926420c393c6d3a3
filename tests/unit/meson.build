# These need neither root nor the lab: the packages' builds run them.
unit = declare_dependency(sources: files('host.c'), dependencies: cmocka)

test(
  'api',
  executable('test-api', 'test-api.c', dependencies: [unit, libb4ns_dep, libseccomp, threads]),
  suite: ['unit', 'threads'],
  kwargs: tap,
)
test(
  'publish-map',
  executable('test-publish-map', 'test-publish.c', dependencies: [unit, libb4ns_dep, threads]),
  suite: ['unit', 'threads'],
  kwargs: tap,
)
foreach name : ['arguments', 'decide', 'ports', 'proc', 'subnets']
  program = executable(
    'test-' + name,
    'test-@0@.c'.format(name),
    dependencies: [unit, libb4ns_internal_dep],
  )
  test(name, program, suite: 'unit', kwargs: tap)
endforeach

foreach name : ['address', 'decision', 'metadata', 'publish', 'redirect', 'ruleset', 'stack', 'subnets']
  fuzzers += {
    name: {'sources': files('../fuzz/@0@.c'.format(name)), 'dependencies': libb4ns_internal_dep},
  }
endforeach
