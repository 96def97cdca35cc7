"""dated_samples.py PROGRAM OUT DATE FUNCTION=SAMPLES...

Writes a perf.data with samples that are spread over those functions. DATE is in seconds, or 0.
"""
import os
import re
import subprocess
import sys

from perf_file import PerfFile

BASE = 1 << 32


def main(program, path, date, *amounts):
    listing = subprocess.run(["readelf", "-nsW", program], check=True, stdout=subprocess.PIPE, text=True).stdout
    out = PerfFile()
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", listing)[1])
    out.map(1, 1, BASE, os.path.getsize(program), 0, os.path.realpath(program), build_id)
    for name, count in (amount.split("=") for amount in amounts):
        address, size = re.search(rf"(\w+) +(\d+) FUNC .* {name}$", listing, re.MULTILINE).groups()
        for number in range(int(count)):
            out.sample(1, 2, BASE + int(address, 16) + number * 4 % int(size))
    out.write(path, int(date))


if __name__ == "__main__":
    main(*sys.argv[1:])
