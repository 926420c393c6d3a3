sources += files(
  'callers.c',
  'epoll_thread.c',
  'epolls.c',
  'fdinfo.c',
  'holders.c',
  'labels.c',
  'numbers.c',
  'review.c',
  'setsockopt.c',
  'snapshot.c',
  'swap.c',
  'tasks.c',
)
