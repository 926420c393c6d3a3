sources = files(
  'base/address.c',
  'base/loop.c',
  'base/map.c',
  'base/proc.c',
  'base/subnets.c',
  'base/text.c',
  'base/util.c',
  'caller/epolls.c',
  'caller/holders.c',
  'caller/names.c',
  'caller/placer.c',
  'caller/setsockopt.c',
  'caller/snapshot.c',
  'caller/swap.c',
  'caller/tasks.c',
  'core/container.c',
  'core/ctx.c',
  'core/features.c',
  'core/report.c',
  'core/serve.c',
  'direct/bind.c',
  'direct/probe.c',
  'direct/stand_in.c',
  'inbound/accept.c',
  'inbound/bell.c',
  'inbound/census.c',
  'inbound/claim.c',
  'inbound/client.c',
  'inbound/diag.c',
  'inbound/doorbell.c',
  'inbound/gate.c',
  'inbound/listen.c',
  'inbound/ports.c',
  'inbound/publish.c',
  'inbound/service.c',
  'inbound/spec.c',
  'inbound/waiters.c',
  'net/answers.c',
  'net/decide.c',
  'net/devices.c',
  'net/expressions.c',
  'net/legacy.c',
  'net/netlink.c',
  'net/netns.c',
  'net/network.c',
  'net/passage.c',
  'net/route.c',
  'net/ruleset.c',
  'net/stack.c',
  'net/survey.c',
  'net/view.c',
  'notify/calls.c',
  'notify/filter.c',
  'notify/journal.c',
  'notify/listeners.c',
  'notify/request.c',
  'notify/unserved.c',
  'outbound/connect.c',
  'outbound/dial.c',
  'outbound/graft.c',
  'outbound/redirects.c',
  'outbound/sockets.c',
  'relay/tcp.c',
  'relay/thread.c',
  'relay/udp.c',
  'socket/label.c',
  'socket/options.c',
  'socket/seal.c',
  'socket/socket.c',
  'socket/unlisted.c',
)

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
  version: '0.1.0',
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
