b4ns_parts = declare_dependency(
  link_with: b4ns_parsers,
  include_directories: b4ns_include,
  dependencies: [tools_common_dep, libseccomp],
)

foreach name : ['profile', 'engine-input']
  test(
    'parse-' + name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: [b4ns_parts, cmocka]),
    suite: ['cli', 'unit'],
    kwargs: tap,
  )
  fuzzers += {name: {'sources': files('../fuzz' / name + '.c'), 'dependencies': b4ns_parts}}
endforeach

cli_probe = executable('probe', 'probe.c', kwargs: unsanitized)
cli_helpers = []
foreach helper : [cli_probe] + files('cli.sh') + examples
  cli_helpers += ['--with', helper]
endforeach

foreach name : ['check', 'help', 'manual', 'profile', 'run', 'runtimes']
  test(name, lab, args: [cli_helpers, files('test-' + name + '.sh')], suite: 'cli', kwargs: tap)
endforeach
test('quickstart', find_program('test-quickstart.sh'), suite: ['cli', 'unsanitized'], kwargs: tap)
