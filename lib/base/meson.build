# The tools link these too.
base_sources = files(
  'address.c',
  'loop.c',
  'map.c',
  'proc.c',
  'socket.c',
  'subnets.c',
  'text.c',
  'util.c',
)
sources += base_sources
