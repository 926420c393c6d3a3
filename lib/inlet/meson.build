sources += files(
  'annex.c',
  'entries.c',
  'inlet.c',
  'slots.c',
)
