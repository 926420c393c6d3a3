tools_common = static_library(
  'tools-common',
  base_sources,
  'exchange.c',
  'jsonio.c',
  'launch.c',
  'log.c',
  'paths.c',
  'port_list.c',
  'process.c',
  'settings.c',
  'startup.c',
  'supervisor.c',
  'trail.c',
  'unixsock.c',
  'util.c',
  c_args: '-DSUPERVISOR_PATH="@0@"'.format(
    get_option('prefix') / get_option('bindir') / 'b4ns-supervisor',
  ),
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
