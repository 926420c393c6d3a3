sources += files(
  'annex.c',
  'connect.c',
  'entries.c',
  'inlet.c',
  'slots.c',
  'translations.c',
)
