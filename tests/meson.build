cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

# test(NAME, PROGRAM, suite: FOLDER, kwargs: tap)
# test(NAME, lab, args: ['--with', HELPER, PROGRAM], suite: FOLDER, kwargs: tap)
lab = find_program('support/lab')
debian13 = find_program('support/debian13')
tap = {
  'protocol': 'tap',
  'timeout': 300,
  'env': {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
}
# Engines start slowly, and the first test under debian13 unpacks them.
slow_tap = tap + {'timeout': 900}

# For helpers that run in containers, where a sanitizer's runtime cannot inspect them.
unsanitized = {'override_options': ['b_sanitize=none'], 'c_args': '-fno-sanitize=all'}

test('lab', lab, args: files('support/test-lab.sh'), suite: 'support', kwargs: tap)

# Each folder may add to this: {NAME: {'sources': files(...), 'dependencies': [...]}}
fuzzers = {}

# ... and to this, for each test that the build cannot have: {NAME: REASON}
skips = {}

subdir('unit')
subdir('e2e')

if json_c.found()
  subdir('supervisor')
  subdir('programs')
  subdir('qemu')
  subdir('cli')
  subdir('engines')
  subdir('bench')
  subdir('cluster')
  subdir('kubernetes')
  subdir('trace')
  subdir('packaging')
else
  skips += {'tools': 'the tools are not built'}
endif

subdir('fuzz')

foreach name, reason : skips
  test(name, find_program('support/skip'), args: [name, reason], suite: 'skipped', kwargs: tap)
endforeach
