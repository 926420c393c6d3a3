tools_common = static_library(
  'tools-common',
  base_sources,
  'jsonio.c',
  'log.c',
  'paths.c',
  'settings.c',
  'startup.c',
  'unixsock.c',
  'util.c',
  dependencies: [libb4ns_dep, json_c, threads],
  gnu_symbol_visibility: 'hidden',
  include_directories: private_include,
  pic: true,
)

tools_common_dep = declare_dependency(
  link_with: tools_common,
  include_directories: [include_directories('.'), private_include],
  dependencies: [libb4ns_dep, json_c, threads],
)
