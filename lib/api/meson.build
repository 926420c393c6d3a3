sources += files(
  'container.c',
  'ctx.c',
  'handlers.c',
  'nested.c',
  'serve.c',
  'tables.c',
  'wiring.c',
)
