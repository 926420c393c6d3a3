sources += files(
  'claim.c',
  'listing.c',
  'ports.c',
  'publish.c',
  'spec.c',
)
