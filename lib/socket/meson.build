sources += files(
  'host.c',
  'label.c',
  'options.c',
  'seal.c',
  'socket.c',
  'unlisted.c',
)
