"""Writes perf.data files, for what this machine's perf cannot record."""
import struct

MMAP2, COMM, EXIT, FORK, SAMPLE, ATTR, FINISHED_ROUND = 10, 3, 4, 7, 9, 64, 68
USER, EXECUTED, HAS_BUILD_ID = 2, 1 << 13, 1 << 14
IP, TID, TIME, BRANCH_STACK, IDENTIFIER = 1, 2, 4, 1 << 11, 1 << 16
ANY_BRANCH, CALL_STACK = 1 << 3, 1 << 11
CPU_CLOCK, PAGE_FAULTS = 0, 2
CLOCK_DATA = 1 << 29
HEADER_SIZE, ATTRIBUTE_SIZE = 104, 112


class PerfFile:
    """Events are software events, numbered from one. With a `branch_type`, samples have branch stacks."""

    def __init__(self, events=(CPU_CLOCK,), branch_type=0):
        self.events, self.branch_type, self.data = events, branch_type, bytearray()

    def record(self, kind, body, misc=USER):
        self.data += struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def side_record(self, kind, body, process, time, misc=USER):
        self.record(kind, body + bytes(-len(body) % 8) + struct.pack("<IIQQ", process, process, time, 1), misc)

    def map(self, process, time, start, size, offset, path, build_id=b""):
        body = struct.pack("<IIQQQI20sII", process, process, start, size, offset, len(build_id), build_id, 5, 2)
        self.side_record(MMAP2, body + path.encode() + b"\0", process, time, USER | (HAS_BUILD_ID if build_id else 0))

    def task(self, kind, process, time, parent, thread):
        self.side_record(kind, struct.pack("<IIIIQ", process, parent, thread, parent, time), process, time)

    def execute(self, process, time):
        self.side_record(COMM, struct.pack("<II8s", process, process, b"new"), process, time, USER | EXECUTED)

    def sample(self, process, time, address, branches=(), event=1):
        body = struct.pack("<QQIIQ", event, address, process, process, time)
        if self.branch_type:
            body += struct.pack("<Q", len(branches)) + b"".join(struct.pack("<QQQ", *pair, 0) for pair in branches)
        self.record(SAMPLE, body)

    def end_round(self):
        self.record(FINISHED_ROUND, b"", 0)

    def attribute(self, event):
        fields = IDENTIFIER | IP | TID | TIME | (BRANCH_STACK if self.branch_type else 0)
        attribute = struct.pack("<IIQQQQQ24xQ", 1, ATTRIBUTE_SIZE, event, 1, fields, 0, 1 << 18, self.branch_type)
        return attribute.ljust(ATTRIBUTE_SIZE, b"\0")

    def piped(self):
        """As `perf record -o -` writes it."""
        head = PerfFile()
        for number, event in enumerate(self.events):
            head.record(ATTR, self.attribute(event) + struct.pack("<Q", number + 1), 0)
        return struct.pack("<8sQ", b"PERFILE2", 16) + head.data + self.data

    def write(self, path, date=None):
        """`date` is in seconds since 1970."""
        ids = b"".join(struct.pack("<Q", number + 1) for number in range(len(self.events)))
        table = b""
        for number, event in enumerate(self.events):
            table += self.attribute(event) + struct.pack("<QQ", HEADER_SIZE + 8 * number, 8)
        start = HEADER_SIZE + len(ids)
        header = struct.pack("<8s6Q", b"PERFILE2", HEADER_SIZE, ATTRIBUTE_SIZE + 16, start, len(table),
                             start + len(table), len(self.data))
        header += struct.pack("<16xQ", CLOCK_DATA if date else 0)
        end = start + len(table) + len(self.data)
        features = struct.pack("<QQIIQQ", end + 16, 24, 1, 1, date * 10**9, 0) if date else b""
        with open(path, "wb") as out:
            out.write(header.ljust(HEADER_SIZE, b"\0") + ids + table + self.data + features)
