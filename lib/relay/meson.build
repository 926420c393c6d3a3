sources += files(
  'tcp.c',
  'thread.c',
  'udp.c',
)
