sources += files(
  'calls.c',
  'filter.c',
  'journal.c',
  'listeners.c',
  'request.c',
  'unserved.c',
)
