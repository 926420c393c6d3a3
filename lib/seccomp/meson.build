sources += files(
  'calls.c',
  'filter.c',
  'journal.c',
  'listeners.c',
  'metadata.c',
  'request.c',
  'unserved.c',
)
