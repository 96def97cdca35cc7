"""usage: assemble.py PROGRAM FOLDER. Makes packages by hand: good-NAME.deb, and bad-NAME.deb with one flaw each."""
import bz2
import gzip
import hashlib
import io
import lzma
import subprocess
import sys
import tarfile
from pathlib import Path

PROGRAM, FOLDER = Path(sys.argv[1]).read_bytes(), Path(sys.argv[2])
CONTROL = "Package: tool\nVersion: 1.0-1\nArchitecture: all\nMaintainer: none\nDescription: a test\n"
COMPRESSORS = {
    "gz": lambda data: gzip.compress(data, 0),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": lambda data: subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout,
    "bz2": bz2.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
}


def tar(files, **options):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", **{"format": tarfile.GNU_FORMAT, **options}) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def control(text=CONTROL, **files):
    return "control.tar", tar({"./control": text.encode(), **files})


def flipped(content, place):
    content = bytearray(content)
    content[place] ^= 1
    return bytes(content)


def write(name, *members, cut=0):
    """As plain ar does: names end in a slash, and modes have no type."""
    content = b"!<arch>\n"
    for member, body in members:
        content += f"{member + '/':16}{0:<12}{0:<6}{0:<6}{644:<8}{len(body):<10}`\n".encode()
        content += body + b"\n" * (len(body) % 2)
    (FOLDER / f"{name}.deb").write_bytes(content[:len(content) - cut])


FORMAT = "debian-binary", b"2.0\n"
# Far more follows the end of the tar archive than a reader takes at once.
TAR = tar({"./tool": PROGRAM, "./caf\udce9": b"not UTF-8"}) + bytes(300 << 10)
DATA = "data.tar", TAR
GZIP = COMPRESSORS["gz"](TAR)
SUMS = f"{hashlib.md5(PROGRAM).hexdigest()}  tool\n".encode()

for extension, compress in COMPRESSORS.items():
    name, packed = f"data.tar.{extension}", compress(TAR)
    write(f"good-{extension}", FORMAT, control(md5sums=SUMS), (name, packed))
    write(f"bad-short-{extension}", FORMAT, control(), (name, packed[:-20]))
    if extension != "lzma":  # It has no checksum.
        write(f"bad-trailer-{extension}", FORMAT, control(), (name, flipped(packed, len(packed) - 3)))
write("good-two-streams", FORMAT, control(), ("data.tar.gz", gzip.compress(TAR[:999]) + gzip.compress(TAR[999:])))
write("good-padded", FORMAT, control(), ("data.tar.gz", GZIP + bytes(99)))
write("good-extras", ("debian-binary", b"2.1\nmore\n"), ("_a", b"1"), control(), ("_b", b"2"), DATA, ("c", b"3"))
write("bad-bit", FORMAT, control(), ("data.tar.gz", flipped(GZIP, GZIP.index(b"GLIBC"))))
PACKED_CONTROL = COMPRESSORS["gz"](control()[1])
write("bad-control-bit", FORMAT, ("control.tar.gz", flipped(PACKED_CONTROL, PACKED_CONTROL.index(b"a test"))), DATA)
write("bad-sum", FORMAT, control(md5sums=SUMS), ("data.tar", flipped(TAR, TAR.index(b"GLIBC"))))
write("bad-tar-header", FORMAT, control(), ("data.tar", flipped(TAR, TAR.index(b"./caf"))))
(FOLDER / "bad-size.deb").write_bytes((FOLDER / "good-gz.deb").read_bytes().replace(b" 4  ", b" 4! ", 1))
write("bad-cut", FORMAT, control(), DATA, cut=700)
write("bad-pax", FORMAT, control(), ("data.tar", tar({"./tool": PROGRAM, "./" + "x" * 200: b""},
                                                     format=tarfile.PAX_FORMAT)))
write("bad-misnamed", FORMAT, control(), ("data.tar.xz", GZIP))
write("bad-unnamed", FORMAT, control(), ("data.tar", GZIP))
write("bad-extension", FORMAT, control(), ("data.tar.lz4", TAR))
write("bad-control-bz2", FORMAT, ("control.tar.bz2", bz2.compress(control()[1])), DATA)
write("bad-format-3", ("debian-binary", b"3.0\n"), control(), DATA)
write("bad-format-no-line", ("debian-binary", b"2.0"), control(), DATA)
write("bad-no-format", control(), DATA)
write("bad-no-data", FORMAT, control())
write("bad-order", FORMAT, DATA, control())
write("bad-stranger", FORMAT, control(), ("notes", b"1"), DATA)
write("bad-two-controls", FORMAT, control(), control(), DATA)
write("bad-nested-control", FORMAT, ("control.tar", tar({"./a/control": CONTROL.encode()})), DATA)
for name, text in {"twice": CONTROL + "version: 2\n", "line": CONTROL + "no field\n", "second": f"{CONTROL}\n{CONTROL}",
                   "name": CONTROL.replace("tool", "to ol"), "version": CONTROL.replace("1.0-1", "v1"),
                   "end": CONTROL[:-1],
                   "revision": CONTROL.replace("1.0-1", "1.0-"), "epoch": CONTROL.replace("1.0-1", "a:1")}.items():
    write(f"bad-field-{name}", FORMAT, control(text), DATA)
