sources += files(
  'callers.c',
  'epoll_thread.c',
  'epolls.c',
  'holders.c',
  'labels.c',
  'setsockopt.c',
  'snapshot.c',
  'swap.c',
  'tasks.c',
)
