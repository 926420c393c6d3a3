engine = ['--with', files('../supervisor/supervised.sh'), '--with', files('engine.sh')]

# Once is enough: these programs are slow to start.
test(
  'dual-stack',
  lab,
  args: [engine, '--with', files('Greeter.java'), files('test-dual-stack.sh')],
  suite: ['programs', 'unsanitized'],
  kwargs: tap + {'timeout': 600},
)

go = find_program('go', required: false)
if not go.found() or meson.is_cross_build()
  skips += {'clients': 'there is no Go for this machine', 'servers': 'there is no Go for this machine'}
  subdir_done()
endif

gopher = custom_target(
  input: 'gopher.go',
  output: 'gopher',
  command: [go, 'build', '-o', '@OUTPUT@', '@INPUT@'],
  env: {'CGO_ENABLED': '0'},
  build_by_default: true,
)

foreach name : ['clients', 'servers']
  test(
    name,
    lab,
    args: [engine, '--with', gopher, files('test-@0@.sh'.format(name))],
    suite: 'programs',
    kwargs: tap,
  )
endforeach
