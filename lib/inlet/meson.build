sources += files(
  'annex.c',
  'connect.c',
  'entries.c',
  'inlet.c',
  'routing.c',
  'slots.c',
  'translations.c',
)
