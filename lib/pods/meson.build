sources += files(
  'arrive.c',
  'contact.c',
  'depart.c',
  'directory.c',
  'reception.c',
)
