sources += files(
  'accept.c',
  'bell.c',
  'census.c',
  'client.c',
  'diag.c',
  'doorbell.c',
  'gate.c',
  'listen.c',
  'service.c',
  'waiters.c',
)
