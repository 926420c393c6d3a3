bench_programs = [
  executable('load', 'load.c', dependencies: threads),
  executable('agent', 'agent.c'),
  executable('dispatch', 'dispatch.c', 'filtered.c', dependencies: libb4ns_dep),
  executable(
    'floor',
    'floor.c',
    'filtered.c',
    dependencies: libb4ns_dep,
    include_directories: private_include,
  ),
]
