sources += files(
  'container.c',
  'ctx.c',
  'features.c',
  'report.c',
  'serve.c',
)
