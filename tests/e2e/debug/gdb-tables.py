#!/usr/bin/env python3
"""Compares what gdb makes of an input and of its output, without running either.

usage: gdb-tables.py PAIRS INPUT OUTPUT DEBUG_FOLDERS MOST_ADDRESSES MOST_LINES

PAIRS is from `compare addresses`. At copied addresses, gdb is asked for the line and the inlined
frames. For lines of copied code, it is asked where a breakpoint goes. Each difference is printed,
and last come the numbers: addresses, those that differ, breakpoint locations, those that differ.
A line that is only a jump which now falls through is printed, but not counted. The other lines are
left in the file `breakpoint-lines`.

The file runs twice more, inside gdb, to put the questions.
"""
import json
import os
import re
import subprocess
import sys


def spread(items, most):
    return items[::max(1, -(-len(items) // most))]


def place_of(gdb, address):
    found = gdb.find_pc_line(address)
    place = [f'{found.symtab.filename}:{found.line}' if found.symtab else '?']
    # Assembly describes a function once for each of its names, and gdb may pick any.
    block = gdb.block_for_pc(address) if found.symtab and not found.symtab.filename.endswith('.S') else None
    while block:
        if block.function:
            place.append(block.function.name)
        block = block.superblock
    return ' '.join(place)


def lines_of(gdb, addresses, copied):
    files = {}
    for address in addresses:
        if table := gdb.find_pc_line(address).symtab:
            files[table.filename, table.static_block().start] = table
    return sorted({f'{table.filename}:{row.line}' for table in files.values() for row in table.linetable()
                   if row.pc in copied and row.line})


def locations_of(gdb, line):
    point = gdb.Breakpoint(line, internal=True)
    locations = [location.address for location in point.locations]
    point.delete()
    return locations


def is_misplaced(gdb, line, locations):
    """gdb moves a breakpoint in one of gcc's cold parts to the function's entry, where that is higher."""
    names = (gdb.execute(f'info symbol {address}', to_string=True) for address in locations)
    if all(' + ' in name for name in names):
        return False
    return any(re.search(r'[.[]cold\b', gdb.execute(f'info symbol {found.pc}', to_string=True))
               for found in gdb.decode_line(line)[1])


def answer(gdb):
    with open('questions.json') as file:
        asked = json.load(file)
    places = [place_of(gdb, address) for address in asked['addresses']]
    lines = asked.get('lines') or spread(lines_of(gdb, asked['addresses'], set(asked['copied'])), asked['most'])
    points = {line: locations_of(gdb, line) for line in lines}
    if 'lines' not in asked:
        points = {line: found for line, found in points.items() if not is_misplaced(gdb, line, found)}
    with open('answers.json', 'w') as file:
        json.dump([places, points], file)


def ask(image, folders, **questions):
    with open('questions.json', 'w') as file:
        json.dump(questions, file)
    subprocess.run(['gdb', '-nx', '-batch', '-iex', f'set debug-file-directory {folders}',
                    '-iex', 'set auto-load off', '-iex', 'set breakpoint pending on',
                    '-x', __file__, image], check=True,
                   stdout=subprocess.DEVNULL)
    with open('answers.json') as file:
        answers = json.load(file)
    os.remove('answers.json')
    return answers


def is_removed_jump(address, copied):
    """It has no copy, but the instruction before it has. Of a branch, only the first byte is listed."""
    return address not in copied and any(address - back in copied for back in (1, 2, 4, 6))


def compare(pairs_path, before, after, folders, most_addresses, most_lines):
    with open(pairs_path) as file:
        pairs = [[int(word, 16) for word in line.split()] for line in file]
    original_of = dict(pairs)
    sample = spread(pairs, int(most_addresses))
    old_places, old_points = ask(before, folders, addresses=[old for _, old in sample],
                                 copied=list(original_of.values()), most=int(most_lines))
    new_places, new_points = ask(after, folders, addresses=[new for new, _ in sample], lines=list(old_points))
    copied = set(original_of.values())
    comparable = []
    wrong_places = wrong_locations = 0
    for (new, old), expected, found in zip(sample, old_places, new_places):
        if found != expected:
            wrong_places += 1
            print(f'at {old:#x}, now {new:#x}: {expected}, now {found}')
    for line, expected in old_points.items():
        found = {original_of.get(address, address) for address in new_points[line]}
        lost, gained = set(expected) - found, found - set(expected)
        if lost and len(gained) <= len(lost) and all(is_removed_jump(address, copied) for address in lost):
            print(f'break {line}: its jump is gone at', *map(hex, sorted(lost)))
            continue
        if expected:
            comparable.append(line)
        wrong_locations += max(len(lost), len(gained))
        if lost or gained:
            print(f'break {line}: not at', *map(hex, sorted(lost)), 'but at', *map(hex, sorted(gained)))
    with open('breakpoint-lines', 'w') as file:
        file.writelines(f'{line}\n' for line in comparable)
    print(len(sample), wrong_places, sum(map(len, old_points.values())), wrong_locations)


if 'gdb' in sys.modules:
    answer(sys.modules['gdb'])
else:
    compare(*sys.argv[1:])
