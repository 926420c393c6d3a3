sources += files(
  'bind.c',
  'guards.c',
  'inner_listener.c',
  'probe.c',
)
