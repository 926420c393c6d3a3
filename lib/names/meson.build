sources += files(
  'mapped.c',
  'names.c',
)
