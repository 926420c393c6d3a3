sources += files(
  'bind.c',
  'probe.c',
  'stand_in.c',
)
