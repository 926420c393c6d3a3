sources += files(
  'host.c',
  'label.c',
  'options.c',
  'seal.c',
  'selinux.c',
  'unlisted.c',
)
