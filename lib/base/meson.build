sources += files(
  'address.c',
  'loop.c',
  'map.c',
  'proc.c',
  'subnets.c',
  'text.c',
  'util.c',
)
