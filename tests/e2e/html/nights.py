"""nights.py NIGHT FILE: writes a perf.data of a whole machine that runs the programs under root/.

Each night has 10,000 samples, so that every share in the report is known.
"""
import pathlib
import struct
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "profile"))
from perf_file import PerfFile  # noqa: E402

BASE = 0x7f0000000000
LOAD, EH_FRAME_HEADER, EXECUTABLE = 1, 0x6474e550, 1
COLD = ["cat", "cp", "ls", "mv", "rm"]


def plan(night):
    """For each path, the samples of each of its functions, the largest first."""
    return {
        "/usr/bin/python3.11": [2] * 1500,
        "/usr/lib/libc.so.6": [200] * 10,
        "/usr/bin/gawk": [150] * 10 if night == 1 else [179] * 10,
        "/usr/lib/libsqlite3.so.0": [50] + [1] * 950,
        "/usr/bin/sed": [500] if night == 1 else [5] * 100,
        "/usr/bin/grep": [29] * 10 if night == 1 else [],
        **{f"/usr/bin/{name}": [2] for name in COLD},
    }


def read_segment(path, is_wanted):
    """The file, and the offset, address and size of its first segment of a wanted type and flags."""
    file = pathlib.Path("root" + path).read_bytes()
    start, = struct.unpack_from("<Q", file, 32)
    count, = struct.unpack_from("<H", file, 56)
    segments = [struct.unpack_from("<IIQQQQ", file, start + 56 * i) for i in range(count)]
    return next((file, offset, address, size) for kind, flags, offset, address, _, size in segments
                if is_wanted(kind, flags))


def code_segment(path):
    return read_segment(path, lambda kind, flags: kind == LOAD and flags & EXECUTABLE)


def functions(path):
    """Their offsets in the file, the largest first, by the search table of .eh_frame_hdr."""
    file, table, base, size = read_segment(path, lambda kind, _: kind == EH_FRAME_HEADER)
    _, offset, address, _ = code_segment(path)
    starts = [base + first - address + offset for first, _ in struct.iter_unpack("<ii", file[table + 12:table + size])]
    return [first for _, first in sorted((first - following, first) for first, following in zip(starts, starts[1:]))]


def add(recording, process, path, offsets):
    if path:
        recording.map(process, 1, BASE, 1 << 30, 0, path)
    for offset in offsets:
        recording.sample(process, 2, BASE + offset)


def main():
    recording = PerfFile()
    for process, (path, counts) in enumerate(plan(int(sys.argv[1])).items(), 10):
        add(recording, process, path, [at for at, count in zip(functions(path), counts) for _ in range(count)])
    # In .init, which is no function that bfarm finds.
    add(recording, 4, "/usr/lib/libstdc++.so.6", [code_segment("/usr/lib/libstdc++.so.6")[1]] * 150)
    add(recording, 1, "/opt/shop/server", [0x1000] * 850)
    add(recording, 2, None, [0x1000] * 500)
    add(recording, 3, "/usr/bin/tar", [0x1000] * 200)
    recording.write(sys.argv[2])


if __name__ == "__main__":
    main()
