sources += files(
  'bind.c',
  'guards.c',
  'probe.c',
  'stand_in.c',
)
