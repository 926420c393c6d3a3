Name:           libbypass4netns
Version:        0.2.0
Release:        1%{?dist}
Summary:        Host-speed networking for rootless containers
License:        LGPL-2.1-or-later
Source0:        %{name}-%{version}.tar.xz

BuildRequires:  containers-common
BuildRequires:  gawk
BuildRequires:  gcc
BuildRequires:  meson >= 1.0
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libcurl) >= 7.80
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(libnl-route-3.0)
BuildRequires:  pkgconfig(libseccomp) >= 2.5
BuildRequires:  scdoc

%global units %{_prefix}/lib/systemd/user

%description
libbypass4netns gives a rootless container's TCP connections sockets of the
host, by seccomp notification, and keeps the container isolated.

%package devel
Summary:        Header and manual for %{name}
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
What a container runtime or monitor needs to embed %{name}.

%package static
Summary:        Static library of %{name}
Requires:       %{name}-devel%{?_isa} = %{version}-%{release}

%description static
The static form of %{name}.

%package -n b4ns
Summary:        Supervisor and command line of %{name}
Requires:       %{name}%{?_isa} = %{version}-%{release}
Recommends:     (slirp4netns or passt)
Suggests:       strace

%description -n b4ns
The supervisor with its systemd user units, and the b4ns command, which sets up
podman, Docker, nerdctl or containerd, and then stands in for their runtime and
port forwarders.

%package -n b4ns-etcd
Summary:        Container addresses across hosts for b4ns
Requires:       b4ns%{?_isa} = %{version}-%{release}

%description -n b4ns-etcd
Lets supervisors share container addresses and services through etcd.

%package -n b4ns-cni
Summary:        CNI plugin of b4ns for rootless Kubernetes
Requires:       b4ns%{?_isa} = %{version}-%{release}

%description -n b4ns-cni
Publishes the hostPorts of pods, and registers pods for connections across nodes.

%package -n b4ns-crun-plugin
Summary:        Seccomp plugin of %{name} for crun
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description -n b4ns-crun-plugin
With this plugin, a foreground "crun run" needs no supervisor.

%package -n b4ns-bypass4netnsd
Summary:        Daemon of %{name} for nerdctl
Requires:       b4ns%{?_isa} = %{version}-%{release}
Conflicts:      bypass4netns

%description -n b4ns-bypass4netnsd
nerdctl calls bypass4netnsd for containers with the annotation
nerdctl/bypass4netns.

%prep
%autosetup

# Plain meson commands, because not every rpm has Fedora's macros for them.
%build
%{?set_build_flags}
CFLAGS="$CFLAGS -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 -fstack-clash-protection" \
LDFLAGS="$LDFLAGS -Wl,-z,relro,-z,now" \
meson setup build --buildtype=plain --prefix=%{_prefix} --libdir=%{_libdir} \
    --libexecdir=%{_libexecdir} --mandir=%{_mandir} \
    -Db_pie=true -Dauto_features=enabled -Dexamples=disabled
meson compile -C build -j %{_smp_build_ncpus}

%install
meson install -C build --no-rebuild --destdir %{buildroot}
install -D -t %{buildroot}%{_datadir}/b4ns packaging/restart-service

# The other suites need root.
%check
meson test -C build --print-errorlogs --suite unit --suite fuzz

%posttrans -n b4ns
%{_datadir}/b4ns/restart-service b4ns-supervisor.service || :

%posttrans -n b4ns-bypass4netnsd
%{_datadir}/b4ns/restart-service bypass4netnsd.service || :

%files
%license COPYING
%doc CHANGELOG.md
%{_libdir}/%{name}.so.0{,.*}
%dir %{_libdir}/bypass4netns

%files devel
%{_includedir}/bypass4netns.h
%{_libdir}/%{name}.so
%{_libdir}/pkgconfig/%{name}.pc
%{_mandir}/man3/*b4ns*.3*
%{_mandir}/man3/%{name}.3*

%files static
%{_libdir}/%{name}.a

%files -n b4ns
%doc README.md docs
%{_bindir}/b4ns
%{_bindir}/b4ns-supervisor
%{units}/b4ns-supervisor.*
%{_datadir}/bash-completion/completions/b4ns*
%{_datadir}/b4ns
%{_mandir}/man1/b4ns*.1*

%files -n b4ns-etcd
%{_libdir}/bypass4netns/etcd.so

%files -n b4ns-cni
%dir %{_libexecdir}/cni
%{_libexecdir}/cni/bypass4netns
%{_mandir}/man8/bypass4netns-cni.8*

%files -n b4ns-crun-plugin
%{_libdir}/bypass4netns/crun-plugin.so

%files -n b4ns-bypass4netnsd
%{_bindir}/bypass4netnsd
%{units}/bypass4netnsd.*
%{_mandir}/man1/bypass4netnsd.1*

%changelog
* Sat Jan 02 2027 libbypass4netns maintainers - 0.2.0-1
- New release. CHANGELOG.md has the changes and the upgrade steps.

* Sat Jan 02 2027 libbypass4netns maintainers - 0.1.0-1
- Initial release.
