module_dir = get_option('prefix') / get_option('libdir') / 'bypass4netns'
cluster_args = ['-DPROJECT_VERSION="@0@"'.format(meson.project_version())]

# Recent AddressSanitizers intercept libresolv's base64, and find it only if it is loaded at start.
loader_link_args = []
if get_option('b_sanitize').contains('address')
  loader_link_args = ['-Wl,--push-state,--no-as-needed,-lresolv,--pop-state']
endif

# The loader is always built, so that the tools need no conditionals.
cluster_dep = declare_dependency(
  link_with: static_library(
    'cluster',
    'cluster.c',
    c_args: cluster_args + ['-DMODULE_PATH="@0@"'.format(module_dir / 'etcd.so')],
    dependencies: tools_common_dep,
  ),
  include_directories: include_directories('.'),
  dependencies: [tools_common_dep, dependency('dl')],
  link_args: loader_link_args,
)

libcurl = dependency('libcurl', version: '>= 7.80', required: get_option('etcd'))
if not libcurl.found()
  subdir_done()
endif

# libresolv has the C library's base64.
etcd_deps = [tools_common_dep, libcurl, threads, cc.find_library('resolv')]
etcd_client_dep = declare_dependency(
  link_with: static_library(
    'etcd-client',
    'gateway.c',
    'install.c',
    'layout.c',
    'member.c',
    'notes.c',
    'registry.c',
    'services.c',
    'store.c',
    'table.c',
    dependencies: etcd_deps,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: include_directories('.'),
  dependencies: etcd_deps,
)

shared_module(
  'etcd',
  'module.c',
  name_prefix: '',
  c_args: cluster_args,
  dependencies: etcd_client_dep,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: module_dir,
)
