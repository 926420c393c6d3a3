cni_request_dep = declare_dependency(
  link_with: static_library('cni-request', 'request.c', dependencies: tools_common_dep),
  include_directories: include_directories('.'),
  dependencies: tools_common_dep,
)

executable(
  'bypass4netns',
  'main.c',
  dependencies: cni_request_dep,
  install: true,
  install_dir: get_option('libexecdir') / 'cni',
  install_rpath: tools_rpath,
)
