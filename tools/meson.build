# The loader does not search every prefix, and distributions forbid a run path to their own.
tools_rpath = get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir')

subdir('common')
subdir('etcd')
subdir('supervisor')
subdir('nerdctl')
subdir('systemd')
subdir('b4ns')
subdir('crun-plugin')
subdir('cni')
subdir('examples')
