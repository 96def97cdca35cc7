#!/usr/bin/env python3
"""Retags the call sites in a dumped .debug_abbrev as their parameters, in place.

llvm-dwarfdump --verify (14 to 22) loops for ever on a call site inside a block, as gcc writes them.
"""
import sys

CALL_SITE_TAGS = (0x48, 0x4109)
IMPLICIT_CONST = 0x21

with open(sys.argv[1], 'rb') as file:
    data = bytearray(file.read())
offset = 0


def read_leb():
    global offset
    value = shift = 0
    while True:
        byte = data[offset]
        offset += 1
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            return value


while offset < len(data):
    if not read_leb():
        continue
    start = offset
    if read_leb() in CALL_SITE_TAGS:
        data[start] += 1
    offset += 1
    while (pair := (read_leb(), read_leb())) != (0, 0):
        if pair[1] == IMPLICIT_CONST:
            read_leb()

with open(sys.argv[1], 'wb') as file:
    file.write(data)
