sources += files(
  'names.c',
)
