sources += files(
  'pipes.c',
  'tcp.c',
  'thread.c',
  'udp.c',
)
