supervisor_core = static_library(
  'supervisor-core',
  'files.c',
  'frame.c',
  'json_socket.c',
  'saved_fd.c',
  'keeper/arrival.c',
  'keeper/child.c',
  'keeper/confine.c',
  'keeper/fd_store.c',
  'keeper/handover.c',
  'keeper/inherit.c',
  'keeper/intake.c',
  'keeper/join.c',
  'keeper/keeper.c',
  'keeper/netns.c',
  'keeper/port_file.c',
  'keeper/queue.c',
  'keeper/store.c',
  'keeper/systemd.c',
  'options.c',
  'worker/control.c',
  'worker/logs.c',
  'worker/members.c',
  'worker/ports.c',
  'worker/served.c',
  'worker/status.c',
  'worker/worker.c',
  dependencies: [tools_common_dep, cluster_dep, libseccomp, threads],
)

supervisor_dep = declare_dependency(
  link_with: supervisor_core,
  include_directories: include_directories('.'),
  dependencies: [tools_common_dep, cluster_dep, libseccomp, threads],
)

b4ns_supervisor = executable(
  'b4ns-supervisor',
  'main.c',
  dependencies: supervisor_dep,
  install: true,
  install_rpath: tools_rpath,
)
