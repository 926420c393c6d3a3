tools_common = static_library(
  'tools-common',
  'endpoint.c',
  'jsonio.c',
  'log.c',
  'paths.c',
  'settings.c',
  'startup.c',
  'unixsock.c',
  'util.c',
  dependencies: [libb4ns_dep, json_c, threads],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

tools_common_dep = declare_dependency(
  link_with: tools_common,
  include_directories: include_directories('.'),
  dependencies: [libb4ns_dep, json_c, threads],
)
