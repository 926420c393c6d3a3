b4ns_sources = files('main.c')
b4ns_deps = [tools_common_dep, threads]

# Running containers
b4ns_include = include_directories('.')
b4ns_parsers = static_library(
  'b4ns-parsers',
  'document.c',
  'files.c',
  'find.c',
  'profile/compile.c',
  'profile/machine.c',
  'profile/merge.c',
  'profile/normalize.c',
  'profile/rules.c',
  'profile/socketcall.c',
  'setup/conf.c',
  'setup/containerd_file.c',
  'setup/toml.c',
  'setup/unit.c',
  'wrap/bundle.c',
  'wrap/invocation.c',
  'wrap/mappings.c',
  dependencies: [tools_common_dep, libseccomp],
)
b4ns_deps += declare_dependency(link_with: b4ns_parsers)
b4ns_sources += files(
  'check/command.c',
  'check/engines.c',
  'check/kernel.c',
  'check/programs.c',
  'check/routes.c',
  'child.c',
  'profile/command.c',
  'run/command.c',
  'run/namespaces.c',
  'run/server.c',
  'run/stack.c',
  'setup/command.c',
  'setup/containerd.c',
  'setup/docker.c',
  'setup/engine.c',
  'setup/hook.c',
  'setup/nerdctl.c',
  'setup/podman.c',
  'setup/scripts.c',
  'userns.c',
  'wrap/command.c',
  'wrap/custody.c',
  'wrap/docker_proxy.c',
  'wrap/escort.c',
  'wrap/nerdctl.c',
  'wrap/netns.c',
  'wrap/pasta.c',
  'wrap/record.c',
  'wrap/rootlesskit.c',
  'wrap/rootlessport.c',
  'wrap/runtime.c',
  'wrap/stand_in.c',
)
b4ns_deps += [libseccomp, dependency('libnl-route-3.0')]

foreach name : ['b4ns', 'b4ns-supervisor']
  install_data(
    'completion.bash',
    rename: name,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endforeach

# Looking at them and changing them
b4ns_sources += files(
  'check/supervisors.c',
  'control/advice.c',
  'control/client.c',
  'control/connections.c',
  'control/debug.c',
  'control/fields.c',
  'control/host_sockets.c',
  'control/publish.c',
  'control/show_metrics.c',
  'control/show_text.c',
  'control/status.c',
  'control/survey.c',
)
b4ns_deps += dependency('libmnl')

# Many hosts, and analysis
b4ns_trace_sources = files(
  'trace/classes.c',
  'trace/descriptors.c',
  'trace/follow.c',
  'trace/judge.c',
  'trace/reader.c',
  'trace/report.c',
  'trace/sockets.c',
  'trace/syntax.c',
)
b4ns_sources += b4ns_trace_sources + files('service.c', 'trace/command.c', 'trace/strace.c')
b4ns_deps += cluster_dep

b4ns = executable(
  'b4ns',
  b4ns_sources,
  dependencies: b4ns_deps,
  install: true,
  install_rpath: tools_rpath,
)
