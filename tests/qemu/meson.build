if host_machine.cpu_family() != 'x86_64'
  skips += {'security': 'the emulated machine is an x86-64 one'}
  subdir_done()
endif

# It takes the longest, so it starts first.
test(
  'security',
  find_program('security'),
  args: executable('test-modules', 'test-modules.c', dependencies: harness),
  suite: ['qemu', 'unsanitized'],
  priority: 10,
  kwargs: tap + {'timeout': 1200},
)
