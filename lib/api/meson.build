sources += files(
  'container.c',
  'ctx.c',
  'handlers.c',
  'serve.c',
  'tables.c',
  'wiring.c',
)
