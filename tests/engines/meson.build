engine_helpers = cli_helpers + ['--with', files('engines.sh'), '--with', files('compose.yaml')]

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
