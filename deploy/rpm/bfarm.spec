# `make rpm` fills in the version, and makes the archive of the source.
Name:           bfarm
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Batch post-link optimizer for ELF programs and libraries
# The source tree names no licence, and this package adds none.
License:        LicenseRef-Not-Stated
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  msgpack-devel
BuildRequires:  pkgconfig(capstone) >= 4
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libarchive) >= 3.3.3
BuildRequires:  pkgconfig(libdw) >= 0.171
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(liblz4)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libmd)
BuildRequires:  pkgconfig(libuv) >= 1.34
BuildRequires:  pkgconfig(libxxhash) >= 0.8
BuildRequires:  pkgconfig(libzstd) >= 1.4
BuildRequires:  pkgconfig(rpm) >= 4.12
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  pkgconfig(zlib)

%global units bfarm.service bfarm-nightly.service bfarm-nightly.timer bfarm-record.service bfarm-record.timer

%description
bfarm lays out the code of linked programs and shared libraries anew, from
profiles of real work, so that they run faster. It needs no source, symbols
or relocations, and so works on a distribution's own stripped packages, for
x86-64 and AArch64.

One manifest may name thousands of files. Their functions are divided among
worker processes, and the outputs are the same bytes every time.

%prep
%setup -q

%build
make %{?_smp_mflags} CFLAGS="%{optflags}" LDFLAGS="%{?__global_ldflags}"

%install
make install DESTDIR=%{buildroot} PREFIX=%{_prefix}

# The service is of no use until it has a manifest, so nothing enables it.
%post
if command -v systemd-sysusers >/dev/null; then
  systemd-sysusers %{_prefix}/lib/sysusers.d/bfarm.conf || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl disable --now %{units} || :
fi

%files
%{_bindir}/bfarm
%{_bindir}/bfarm-slurm
%{_mandir}/man1/bfarm*.1*
%{_datadir}/bash-completion/completions/bfarm
%doc %{_datadir}/doc/bfarm
%{_prefix}/lib/systemd/system/bfarm*
%{_prefix}/lib/sysusers.d/bfarm.conf
