debian13 = find_program('../support/debian13')
engine_helpers = cli_helpers + ['--with', files('engines.sh'), '--with', files('compose.yaml')]
# Engines start slowly, and the first of these tests unpacks them.
slow_tap = tap + {'timeout': 900}

foreach name : ['podman', 'setup']
  test(name, lab, args: [engine_helpers, files('test-' + name + '.sh')], suite: 'engines', kwargs: slow_tap)
endforeach

foreach name : ['compose', 'docker', 'podman', 'quadlet']
  test(
    name + '-debian13',
    debian13,
    args: [engine_helpers, files('test-' + name + '.sh')],
    suite: ['engines', 'unsanitized'],
    priority: 1,
    kwargs: slow_tap,
  )
endforeach
