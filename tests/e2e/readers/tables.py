#!/usr/bin/env python3
"""usage: tables.py debug-frame|sframe PAIRS OLD NEW
            Holds NEW's table to OLD's at each copied instruction and in old code, and to NEW's
            .eh_frame at every byte of the copies. Prints how many places each comparison took in,
            and at how many of them inserted code had moved the stack pointer.
       tables.py convert FILE VERSION FLAGS
            Stores the .sframe in another version, without as many last functions as do not fit."""
import re
import struct
import subprocess
import sys

HEADER = struct.Struct('<HBB3sBIIIII')
ENTRIES = {1: struct.Struct('<iIIIB'), 2: struct.Struct('<iIIIBBxx'), 3: struct.Struct('<qII')}
PREFACE = struct.Struct('<HBBB')
FROM_FIELD = 4
REPEATS = 0x10
PATCH_SIZE = 9


def readelf(path, *options):
    return subprocess.run(['readelf', '-W', *options, path], capture_output=True, text=True).stdout


def section(path, name):
    found = re.search(rf'\] {re.escape(name)} .*? (\w{{16}}) (\w+) (\w+) ', readelf(path, '-S'))
    return [int(number, 16) for number in found.groups()]


def read_sframe(path):
    """The header, and each function as address, size, info, repetition and rows."""
    address, offset, size = section(path, '.sframe')
    data = open(path, 'rb').read()[offset:offset + size]
    header = _, version, flags, _, _, count, row_count, _, index, rows_at = HEADER.unpack_from(data)
    functions = []
    for number in range(count):
        field = HEADER.size + index + number * ENTRIES[version].size
        start, length, at, *rest = ENTRIES[version].unpack_from(data, field)
        at += HEADER.size + rows_at
        if version == 3:
            rest, at = PREFACE.unpack_from(data, at), at + PREFACE.size
        rows, width = [], 1 << (rest[1] & 15)
        for _ in range(rest[0]):
            end = at + width + 1 + ((data[at + width] >> 1 & 15) << (data[at + width] >> 5 & 3))
            rows.append((int.from_bytes(data[at:at + width], 'little'), data[at + width:end]))
            at = end
        start += address + (field if flags & FROM_FIELD else 0)
        functions.append((start, length, rest[1], rest[-1] if version > 1 else 16, rows))
    assert row_count == sum(len(function[4]) for function in functions), 'the count of rows'
    assert functions == sorted(functions), 'the order of functions'
    return header, functions


def pack_sframe(header, functions, address, version, flags):
    index = body = b''
    for start, length, info, repetition, rows in functions:
        start -= address + (HEADER.size + len(index) if flags & FROM_FIELD else 0)
        index += ENTRIES[version].pack(
            start, length, len(body), *{1: (len(rows), info), 2: (len(rows), info, repetition), 3: ()}[version])
        body += PREFACE.pack(len(rows), info, 0, repetition) if version == 3 else b''
        body += b''.join(at.to_bytes(1 << (info & 15), 'little') + row for at, row in rows)
    return HEADER.pack(header[0], version, flags, header[3], 0, len(functions),
                       sum(len(function[4]) for function in functions), len(body), 0, len(index)) + index + body


def convert(path, version, flags):
    address, offset, size = section(path, '.sframe')
    header, functions = read_sframe(path)
    while len(data := pack_sframe(header, functions, address, int(version), int(flags))) > size:
        functions.pop()
    with open(path, 'r+b') as file:
        file.seek(offset)
        file.write(data.ljust(size, b'\0'))


def spread(table, rows, end):
    for (start, rules), (stop, _) in zip(rows, rows[1:] + [(end, None)]):
        table.update(dict.fromkeys(range(start, min(stop, end)), rules))


def sframe_rules(path):
    """For each address, its rules in readelf's words."""
    header, functions = read_sframe(path)
    is_x86 = header[3][0] == 3
    bases, saved = (('rbp', 'rsp'), ['rbp']) if is_x86 else (('x29', 'sp'), ['ra', 'x29'])
    table = {}
    for start, length, info, _, rows in functions:
        described = []
        for at, row in rows:
            words = struct.unpack(f'<{row[0] >> 1 & 15}{"bhi"[row[0] >> 5 & 3]}', row[1:])
            rules = {name: f'c{word:+}' for name, word in zip(saved, words[1:])}
            rules['CFA'] = f'{bases[row[0] & 1]}{words[0]:+}' if words else None
            described.append((start + at, {**rules, 'signed': row[0] >> 7}))
        if not info & REPEATS:
            spread(table, described, start + length)
    return table


def dwarf_rules(path, name):
    text = readelf(path, '--debug-dump=frames-interp,no-follow-links')
    text = ''.join(part for part in text.split('Contents of the ') if re.match(rf'\.z?{name} section', part))
    table, initial = {}, {}
    for record in text.split('\n\n'):
        head, *lines = record.strip().split('\n')
        rows = []
        for line in lines[1:]:
            at, *values = re.sub(r' \(\w+\)', '', line).split()
            rows.append((int(at, 16), {k: v for k, v in zip(lines[0].split()[1:], values) if v != 'u'}))
        if ' CIE ' in head:
            initial[int(head.split()[0], 16)] = rows[0][1] if rows else {}
        elif found := re.search(r'cie=(\w+) pc=(\w+)\.\.(\w+)', head):
            cie, start, end = (int(number, 16) for number in found.groups())
            spread(table, rows or [(start, initial[cie])], end)
    return table


def compare(kind, pairs_path, old_path, new_path):
    old, new = (sframe_rules(path) if kind == 'sframe' else dwarf_rules(path, 'debug_frame')
                for path in (old_path, new_path))
    pairs = [[int(number, 16) for number in line.split()] for line in open(pairs_path)]
    copied = [(at, original) for at, original in pairs if original in old]
    for at, original in copied:
        assert new.get(at) == old[original], f'{at:#x} has {new.get(at)}, not {old[original]}'
    for at in old:
        assert new.get(at) in [old.get(at - back) for back in range(PATCH_SIZE)], f'old code at {at:#x}'
    copies = new.keys() - old.keys()
    reference = dwarf_rules(new_path, 'eh_frame')
    checked = copies & reference.keys()
    for at in checked:
        for name in new[at].keys() - {'signed'} if kind == 'sframe' else new[at].keys() | reference[at].keys():
            assert new[at].get(name) == reference[at].get(name), f'{at:#x} has {new[at]}, not {reference[at]}'
    usual = {rules['CFA'] for rules in old.values()}
    print(len(copied), len(checked), sum(new[at]['CFA'] not in usual for at in copies))


if sys.argv[1] == 'convert':
    convert(*sys.argv[2:])
else:
    compare(*sys.argv[1:])
