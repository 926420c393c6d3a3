project(
  'libbypass4netns',
  'c',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=gnu11',
    'buildtype=debugoptimized',
    'default_library=both',
    'warning_level=2',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

threads = dependency('threads')
libseccomp = dependency('libseccomp', version: '>= 2.5')
json_c = dependency('json-c', required: get_option('tools'))

public_include = include_directories('include')
install_headers('include/bypass4netns.h')

subdir('lib')
if json_c.found()
  subdir('tools')
endif
subdir('man')
subdir('tests')
