crun_plugin = shared_module(
  'crun-plugin',
  'plugin.c',
  name_prefix: '',
  dependencies: [tools_common_dep, threads],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'bypass4netns',
  install_rpath: tools_rpath,
)
