sources += files(
  'label.c',
  'options.c',
  'seal.c',
  'socket.c',
  'unlisted.c',
)
