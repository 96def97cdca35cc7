"""fates.py OUTPUT: holds a report and its files to the functions' names. See common.bash."""
import json
import struct
import sys
from pathlib import Path


def code_at(image, address, size):
    table, = struct.unpack_from("<Q", image, 32)
    entry_size, count = struct.unpack_from("<HH", image, 54)
    for index in range(count):
        kind, _, offset, start, _, length = struct.unpack_from("<IIQQQQ", image, table + index * entry_size)
        if kind == 1 and start <= address < start + length:
            return image[offset + address - start:][:size]
    raise ValueError(f"nothing is loaded at {address:#x}")


def complaints(output, image):
    name = Path(image["path"]).name
    skips = {int(skip["address"], 16): skip["reason"] for skip in image["skips"]}
    before, after = Path("in", name).read_bytes(), Path(output, name).read_bytes()
    symbols = [line.split() for line in Path("names", name).read_text().splitlines()]
    functions = [(int(row[0], 16), int(row[1], 16), row[3]) for row in symbols
                 if len(row) == 4 and row[2] in "tT" and row[3].startswith(("kept_", "moved_")) and "." not in row[3]]
    if not functions:
        yield f"{name}: no function has a fate"
    for address, size, function in functions:
        if function.startswith("moved_"):
            if address in skips:
                yield f"{name}: {function} is skipped as {skips[address]}"
        elif code_at(before, address, size) != code_at(after, address, size):
            yield f"{name}: {function} has other bytes"
        elif address not in skips and output != "optimize":  # There, only what ran is listed.
            yield f"{name}: {function} is not skipped"


def main():
    output = sys.argv[1]
    images = json.loads(Path(f"{output}.report.json").read_text())["images"]
    found = [complaint for image in images for complaint in complaints(output, image)]
    sys.exit("\n".join(found) or None)


main()
