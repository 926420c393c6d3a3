sources += files(
  'epolls.c',
  'holders.c',
  'names.c',
  'placer.c',
  'setsockopt.c',
  'snapshot.c',
  'swap.c',
  'tasks.c',
)
