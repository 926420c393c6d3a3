sources += files(
  'connect.c',
  'dial.c',
  'graft.c',
  'redirects.c',
  'sockets.c',
)
