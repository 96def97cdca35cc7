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
STOPS_PER_EXCEPTION = 50


def plain(frame):
    # A pointer into code may be named after a symbol of the old code, and its offset differs.
    frame = re.sub(r'(\.lto_priv)?(\[original]|\.+original)?>', '>', frame)
    frame = re.sub(r'\b(caller_dlopen|dl_caller|who)=ADDRESS <(\w+)\+\d+>', r'\1=ADDRESS <\2>', frame)
    # Larger libraries move what is mapped after them.
    frame = re.sub(r'=1407\d{11}\b', '=ADDRESS', frame)
    # A buffer that is yet to be filled holds addresses, which gdb prints as escapes.
    frame = re.sub(r'ADDRESS L?"(\\.|[^"\\])*\\(x[0-9a-f]{3}|[0-7]{3})(\\.|[^"\\])*"', 'ADDRESS', frame)
    # Assembly describes a function once for each of its names, and gdb may pick any.
    return re.sub(r'.* (at \S+\.S:\d+)$', r'\1', frame)


def read_stops(path, places):
    """Pairs of a breakpoint's place and its frames."""
    stops = []
    with open(path, errors='replace') as file:
        for line in file.read().splitlines():
            if hit := re.match(r'Temporary breakpoint (\d+),', line):
                stops.append((places[int(hit[1]) - 1], []))
            elif line.startswith('#'):
                stops[-1][1].append(plain(line.split(maxsplit=1)[1]))
    return stops


def shows_own_line(place, expected, found):
    """Several lines start at the breakpoint's address, and only the output shows the one asked for."""
    return (expected and found and found[0] != expected[0] and found[0].endswith(f' at {place}')
            and found[0].rpartition(' at ')[0] == expected[0].rpartition(' at ')[0])


def tells_more(expected, found):
    """gdb gives up on a tail call or an entry value if the callee has a cold part, but not on its copy."""
    def covers(frames):
        return all(re.fullmatch(re.escape(old).replace(re.escape('<optimized out>'), '.+'), new)
                   for old, new in zip(expected, frames))

    # One more frame, between two others, pushes the last one out of the backtrace.
    return len(found) >= len(expected) and (
        covers(found) or any(covers(found[:i] + found[i + 1:]) for i in range(1, len(found) - 1)))


def text_of(stops):
    return [line for place, frames in stops for line in [f'stop at {place}', *frames]]


def main(breakpoints, expected_path, found_path):
    with open(breakpoints) as file:
        places = ['main'] + [line.split()[1] for line in file]
    expected, found = read_stops(expected_path, places), read_stops(found_path, places)
    frames_at = dict(expected)
    own_lines = fuller = 0
    for place, frames in found:
        old = frames_at.get(place, frames)
        if shows_own_line(place, old, frames):
            frames[0] = old[0]
            own_lines += 1
        if frames != old and tells_more(old, frames):
            frames[:] = old
            fuller += 1
    frames = [frame for _, frames in expected for frame in frames]
    arguments = sum(frame.count('=') for frame in frames)
    print(f'gdb: {len(expected)} stops, {len(frames)} frames and {arguments} arguments; in the outputs,',
          f"{fuller} stops show more, and {own_lines} the breakpoint's own line instead of another that starts there")
    if differences := list(difflib.unified_diff(text_of(expected), text_of(found), lineterm='', n=1)):
        sys.exit('\n'.join(differences))
    if len(expected) < FEWEST_STOPS or (own_lines + fuller) * STOPS_PER_EXCEPTION > len(expected):
        sys.exit('too few stops are exactly the same')


main(*sys.argv[1:])
