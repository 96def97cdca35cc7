"""from_trace.py PROGRAM taken | samples PERIOD OUT | branches PERIOD OUT

Turns the trace in the current folder into what a processor would have recorded: an instruction's
address every PERIOD or so, or a stack of the last taken branches after every PERIOD of them.
`taken` prints how many branches inside the program were taken.
"""
import os
import random
import re
import subprocess
import sys

from perf_file import ANY_BRANCH, PerfFile

STACK_DEPTH = 32


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_mappings(program):
    for line in open("trace.maps"):
        place, rights, offset, _, _, *path = line.split()
        if path == [program]:
            yield (*(int(end, 16) for end in place.split("-")), int(offset, 16), "x" in rights)


def taken_branches(program, addresses, bias):
    listing = output_of("objdump", "-d", "--insn-width=16", program)
    ends = {bias + int(address, 16): bias + int(address, 16) + len(code.split())
            for address, code in re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t", listing, re.MULTILINE)}
    return [(source, target) for source, target in zip(addresses, addresses[1:])
            if ends.get(source, 0 if target in ends else target) != target]


def main(program, what, period=None, path=None):
    program = os.path.realpath(program)
    addresses = [int(line, 16) for line in open("trace.addresses")]
    mappings = list(read_mappings(program))
    bias = mappings[0][0] if "DYN" in output_of("readelf", "-h", program) else 0
    branches = taken_branches(program, addresses, bias)
    if what == "taken":
        print(len(branches))
        return
    out = PerfFile(branch_type=ANY_BRANCH if what == "branches" else 0)
    build_id = re.search(r"Build ID: (\w+)|$", output_of("readelf", "-n", program))[1] or ""
    for start, end, offset, is_code in mappings:
        if is_code:
            out.map(1, 1, start, end - start, offset, program, bytes.fromhex(build_id))
    if what == "branches":
        for end in range(1, len(branches) + 1, int(period)):
            out.sample(1, 1 + end, branches[end - 1][1], branches[max(0, end - STACK_DEPTH):end][::-1])
    else:
        for address in random.Random(1).sample(addresses, len(addresses) // int(period)):
            out.sample(1, 2, address)
    out.write(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
