#!/usr/bin/env python3
"""Requires two gdb sessions to stop at the same breakpoints, in the same order, and to show the same
functions, lines and argument values.

usage: same-stops.py BREAKPOINTS EXPECTED FOUND

BREAKPOINTS holds the commands that set breakpoints 2 and on. The others are from `session`.
"""
import difflib
import re
import sys

FEWEST_STOPS = 50


def plain(frame):
    # A pointer to a function's old entry has the name of the old code.
    frame = re.sub(r'(\[|\.+)original]?>', '>', frame)
    # A buffer that is yet to be filled holds addresses, which gdb prints as escapes.
    frame = re.sub(r'ADDRESS L?"(\\.|[^"\\])*\\(x[0-9a-f]{3}|[0-7]{3})(\\.|[^"\\])*"', 'ADDRESS', frame)
    # Assembly describes a function once for each of its names, and gdb may pick any.
    return re.sub(r'^(#\d+) .* (at \S+\.S:\d+)$', r'\1 \2', frame)


def read_stops(path, places):
    """Pairs of a breakpoint's place and its frames."""
    stops = []
    with open(path, errors='replace') as file:
        for line in file.read().splitlines():
            if hit := re.match(r'Temporary breakpoint (\d+),', line):
                stops.append((places[int(hit[1]) - 1], []))
            elif line.startswith('#'):
                stops[-1][1].append(plain(line))
    return stops


def shows_own_line(place, expected, found):
    """Several lines start at the breakpoint's address, and only the output shows the one asked for."""
    return (expected and found and found[0] != expected[0] and found[0].endswith(f' at {place}')
            and found[0].rpartition(' at ')[0] == expected[0].rpartition(' at ')[0])


def text_of(stops):
    return [line for place, frames in stops for line in [f'stop at {place}', *frames]]


def main(breakpoints, expected_path, found_path):
    with open(breakpoints) as file:
        places = ['main'] + [line.split()[1] for line in file]
    expected, found = read_stops(expected_path, places), read_stops(found_path, places)
    frames_at = dict(expected)
    own_lines = 0
    for place, frames in found:
        if shows_own_line(place, frames_at.get(place), frames):
            frames[0] = frames_at[place][0]
            own_lines += 1
    differences = list(difflib.unified_diff(text_of(expected), text_of(found), lineterm='', n=1))
    frames = [frame for _, frames in expected for frame in frames]
    arguments = sum(frame.count('=') for frame in frames)
    print(f'gdb: {len(expected)} stops, {len(frames)} frames and {arguments} arguments;',
          f"{own_lines} stops show the breakpoint's own line instead of another that starts there")
    if differences or len(expected) < FEWEST_STOPS:
        sys.exit('\n'.join(differences) or 'that is too few stops')


main(*sys.argv[1:])
