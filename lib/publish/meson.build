sources += files(
  'claim.c',
  'ports.c',
  'publish.c',
  'spec.c',
)
