"""The trees of the corpus: how each is built, and how its instrumented form is trained."""
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
PREFIX = {"x86_64": "", "aarch64": "aarch64-linux-gnu-"}
EMULATOR = {"x86_64": [], "aarch64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]}
LIBRARIES = {"x86_64": Path("/usr/lib/x86_64-linux-gnu"), "aarch64": Path("/usr/aarch64-linux-gnu/lib")}
SUBJECT = [TESTS / "cases/exceptions-and-cancel.cc", "-w", "-pthread", "-std=c++14"]
QUERY = """create table t as with recursive c(x) as (select 1 union all select x + 1 from c where x < 200000)
           select x, hex(x * 7919) h from c; create index i on t(h); select count(distinct substr(h, 3)) from t"""
DEBUG_FORMS = {
    "dwarf5": ["-gdwarf-5"],
    "dwarf4": ["-gdwarf-4", "-no-pie"],
    "compressed": ["-g", "-gz"],
    "split": ["-g", "-gsplit-dwarf"],
    "debug-frame": ["-g", "-fno-dwarf2-cfi-asm"],
    "sframe": ["-Wa,--gsframe"],
    "static": ["-static", "-s"],
    "static-pie": ["-static-pie"],
}


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, **options).stdout


def build_cases(arch, root):
    for case in sorted(TESTS.glob("cases/*.c*")):
        notes = dict(re.findall(r"^// ([a-z][\w-]*): (.*)$", case.read_text(), re.M))
        if arch not in notes.get("arch", arch).split():
            continue
        folder = root / case.stem
        folder.mkdir()
        compiler = notes.get("compiler") or PREFIX[arch] + ("g++" if case.suffix == ".cc" else "gcc")
        base = [compiler, "-O2", "-w", case, *notes.get("flags", "").split(), *notes.get(f"flags-{arch}", "").split()]
        if "library" in notes:
            run(*base, "-DLIBRARY", "-fPIC", "-shared", "-o", folder / "libcase.so")
            base += [f"-L{folder}", "-lcase", "-Wl,-rpath,$ORIGIN"]
        run(*base, "-o", folder / "program")
        run(PREFIX[arch] + "strip", folder / "program", "-o", folder / "stripped")


def train_programs(arch, root, environment):
    for program in root.rglob("*"):
        if program.name in ("program", "stripped"):
            subprocess.run([*EMULATOR[arch], program, "train"], env=environment, capture_output=True, check=False)


def build_debug_forms(arch, root):
    def build(name, *flags):
        (root / name).mkdir()
        run(PREFIX[arch] + "g++", "-O2", *SUBJECT, *flags, "-o", "program", cwd=root / name)
        return root / name

    for name, flags in DEBUG_FORMS.items():
        build(name, *flags)
    objcopy = PREFIX[arch] + "objcopy"
    folder = build("separate", "-g", "-O1")
    run(objcopy, "--only-keep-debug", "program", "program.debug", cwd=folder)
    run(objcopy, "-S", "--add-gnu-debuglink=program.debug", "program", cwd=folder)
    folder = build("mini", "-O3")
    run(objcopy, "--only-keep-debug", "program", "mini", cwd=folder)
    run("xz", "mini", cwd=folder)
    run(objcopy, "-S", "--add-section", ".gnu_debugdata=mini.xz", "program", cwd=folder)


def build_stock(arch, root):
    (root / "lib").mkdir()
    for library in ("libc.so.6", "libm.so.6", "libstdc++.so.6", *LIBRARIES[arch].glob("ld-linux-*")):
        shutil.copy(LIBRARIES[arch] / library, root / "lib")
    (root / "lib/loader").symlink_to(next(root.glob("lib/ld-linux-*")).name)
    run(PREFIX[arch] + "g++", "-O2", "-s", *SUBJECT, "-o", root / "lib/program")
    if arch != "x86_64":
        return
    shutil.copy(LIBRARIES[arch] / "libsqlite3.so.0", root / "lib")
    shutil.copy("/usr/bin/sqlite3", root / "lib")
    (root / "lib/same-sqlite3").hardlink_to(root / "lib/sqlite3")
    build_id = re.search(rb"Build ID: (\w+)", run("readelf", "-n", root / "lib/libm.so.6"))[1].decode()
    debug_file = f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    (root / debug_file).parent.mkdir(parents=True)
    shutil.copy(f"/{debug_file}", root / debug_file)


def train_stock(arch, root, environment):
    loader = [root / "lib/loader", "--library-path", root / "lib"]
    run(*EMULATOR[arch], *loader, root / "lib/program", env=environment)
    if arch == "x86_64":
        run(*loader, root / "lib/sqlite3", ":memory:", QUERY, "select sin(1), exp(2)", env=environment)


def sample_stock(root, profile):
    run("perf", "record", "-e", "cpu-clock:u", "-F", "10000", "--buildid-all", "-o", profile,
        "env", f"LD_LIBRARY_PATH={root / 'lib'}", root / "lib/sqlite3", ":memory:", QUERY)


def build_packages(root):
    for compression, level in (("xz", "-O2"), ("gzip", "-O1"), ("zstd", "-Os")):
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch) / "tree"
            for folder in ("DEBIAN", "usr/bin"):
                (tree / folder).mkdir(parents=True)
            run("g++", level, "-s", *SUBJECT, "-o", tree / "usr/bin/program")
            (tree / "usr/bin/same").hardlink_to(tree / "usr/bin/program")
            (tree / "DEBIAN/md5sums").write_bytes(run("md5sum", "usr/bin/program", "usr/bin/same", cwd=tree))
            (tree / "DEBIAN/control").write_text(f"Package: {compression}\nVersion: 1.0-1\nArchitecture: amd64\n"
                                                 "Maintainer: none\nDescription: a test\n")
            run("dpkg-deb", f"-Z{compression}", "-b", tree, root / f"{compression}_1.0-1_amd64.deb")


def train_packages(root, environment):
    for package in sorted(root.glob("*.deb"))[1:]:
        run("dpkg-deb", "-x", package, root / package.stem)
    train_programs("x86_64", root, environment)


ROOTS = {"packages": (build_packages, train_packages)}
for architecture in PREFIX:
    for kind, builder, trainer in (("cases", build_cases, train_programs), ("debug", build_debug_forms, train_programs),
                                   ("stock", build_stock, train_stock)):
        ROOTS[f"{kind}-{architecture}"] = (partial(builder, architecture), partial(trainer, architecture))
IMAGES = {f"stock-{arch}": ["lib"] for arch in PREFIX} | {f"debug-{arch}": ["*/program"] for arch in PREFIX}
