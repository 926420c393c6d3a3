sources += files(
  'calls.c',
  'filter.c',
  'journal.c',
  'listeners.c',
  'metadata.c',
  'receivers.c',
  'request.c',
  'scheduling.c',
  'unserved.c',
)
