# From the bottom up. A folder may use only those before it, which .ci/layers checks.
sources = []
subdir('base')
subdir('report')
subdir('socket')
subdir('seccomp')
subdir('net')
subdir('publish')
subdir('inlet')
subdir('relay')
subdir('caller')
subdir('names')
subdir('accept')
subdir('connect')
subdir('direct')
subdir('pods')
subdir('api')

dependencies = [threads, libseccomp, dependency('libmnl'), dependency('libnl-route-3.0')]
private_include = include_directories('.')
symbols = files('libbypass4netns.sym')

objects = static_library(
  'bypass4netns-internal',
  sources,
  c_args: '-DB4NS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
  include_directories: [public_include, private_include],
  pic: true,
)

# One object whose only global names are the API, so that a static link cannot clash with ours.
merged = custom_target(
  input: objects,
  output: 'merged.o',
  command: [
    cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
    '-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive',
    cc.get_supported_link_arguments('-flinker-output=nolto-rel', '-Wl,--force-group-allocation'),
  ],
)
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
localized = custom_target(
  input: merged,
  output: 'bypass4netns.o',
  command: [objcopy, '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)

libb4ns = library(
  'bypass4netns',
  localized,
  dependencies: dependencies,
  install: true,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libbypass4netns.sym',
  link_depends: symbols,
  link_language: 'c',
  version: meson.project_version(),
)

import('pkgconfig').generate(
  libb4ns,
  name: 'libbypass4netns',
  filebase: 'libbypass4netns',
  description: 'Host-speed TCP for rootless containers',
)

libb4ns_dep = declare_dependency(link_with: libb4ns, include_directories: public_include)
meson.override_dependency('libbypass4netns', libb4ns_dep)

# For unit tests and fuzzers.
libb4ns_internal_dep = declare_dependency(
  dependencies: dependencies,
  include_directories: [public_include, private_include],
  link_with: objects,
)
