#!/usr/bin/env python3
"""Runs an input and its output in gdb, and compares what each stop shows.

usage: gdb-stops.py BREAKPOINTS DEBUG_FOLDERS INPUT OUTPUT [ARGUMENT...]

BREAKPOINTS has a location on each line. Both must stop at them in the same order, with the same
frames, lines and variables. Frames of tail calls and pointers are left out. Each difference is
printed, and last come the numbers: stops, values that agree, values that only the input has, and
differences. $MOST_HITS limits the stops at each breakpoint. $EMULATED names the architecture
of programs that need qemu. With $APART, the stops at each breakpoint are compared by themselves.

The file runs twice more, inside gdb.
"""
import json
import os
import re
import subprocess
import sys
import time

MOST_FRAMES = 4
SOCKET = 'stub.socket'


def variables_of(gdb, frame):
    values = {}
    block = frame.block()
    while block:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                kind = symbol.type.strip_typedefs().code
                if kind in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_ENUM):
                    try:
                        values.setdefault(symbol.name, str(symbol.value(frame)))
                    except gdb.error:
                        values.setdefault(symbol.name, '<optimized out>')
        block = None if block.function else block.superblock
    return {name: value for name, value in values.items() if value != '<optimized out>'}


def frames_at_stop(gdb):
    frames = []
    frame = gdb.newest_frame()
    while frame and frame.function() and len(frames) < MOST_FRAMES:
        place = frame.find_sal()
        if frame.type() != gdb.TAILCALL_FRAME:
            file = os.path.basename(place.symtab.filename) if place.symtab else '?'
            frames.append([f'{frame.name()} {file}:{place.line}', variables_of(gdb, frame)])
        frame = frame.older()
    return frames


def start(gdb):
    commands = ['start']
    if os.environ.get('EMULATED'):
        commands = [f'set sysroot /usr/{os.environ["EMULATED"]}-linux-gnu', f'target remote {SOCKET}',
                    'tbreak main', 'continue']
    for command in commands:
        gdb.execute(command, to_string=True)


def record(gdb):
    start(gdb)
    with open(os.environ['BREAKPOINTS']) as locations:
        for location in locations:
            gdb.execute(f'break {location}', to_string=True)
    hit, stops = [], []
    gdb.events.stop.connect(lambda event: hit.extend(getattr(event, 'breakpoints', [])))
    gdb.execute('continue', to_string=True)
    while hit:
        stops.append([sorted({point.location for point in hit}), frames_at_stop(gdb)])
        for point in hit:
            point.enabled = point.hit_count < int(os.environ.get('MOST_HITS', 1 << 30))
        hit.clear()
        gdb.execute('continue', to_string=True)
    with open(os.environ['STOPS'], 'w') as result:
        json.dump(stops, result)


def emulate(architecture, command):
    if os.path.exists(SOCKET):
        os.remove(SOCKET)
    emulator = subprocess.Popen([f'qemu-{architecture}', '-L', f'/usr/{architecture}-linux-gnu',
                                 '-g', SOCKET, *command], stdout=subprocess.DEVNULL)
    while not os.path.exists(SOCKET) and emulator.poll() is None:
        time.sleep(0.05)
    return emulator


def stops_of(program, name, breakpoints, folders, arguments):
    if os.path.exists(name):
        os.remove(name)
    architecture = os.environ.get('EMULATED')
    emulator = emulate(architecture, [program, *arguments]) if architecture else None
    try:
        subprocess.run(['gdb-multiarch' if emulator else 'gdb', '-nx', '-batch',
                        '-iex', f'set debug-file-directory {folders}',
                        '-iex', 'set startup-with-shell off',
                        '-x', __file__, '--args', program, *arguments],
                       env={**os.environ, 'BREAKPOINTS': breakpoints, 'STOPS': name},
                       stdout=subprocess.DEVNULL, check=True)
    finally:
        if emulator:
            emulator.kill()
            emulator.wait()
    with open(name) as result:
        return list(arrange(json.load(result)))


def arrange(stops):
    """gdb passes over the prologue of a function, but not over that of an inlined one."""
    if os.environ.get('APART'):
        stops = sorted(([[point], frames] for points, frames in stops for point in points),
                       key=lambda stop: stop[0])
    for points, frames in stops:
        if frames and not any(re.search(r':\d+$', point) for point in points):
            frames = [[frames[0][0].rpartition(':')[0], frames[0][1]], *frames[1:]]
        yield points, frames


def compare(before, after):
    agreeing = lost = 0
    differences = [] if len(before) == len(after) else [f'{len(before)} stops, then {len(after)}']
    for (points, frames), (new_points, new_frames) in zip(before, after):
        if points != new_points:
            differences.append(f'stops at {new_points}, not at {points}')
            break
        if [frame[0] for frame in frames] != [frame[0] for frame in new_frames]:
            differences.append(f'{points}: {new_frames}, not {frames}')
            continue
        for (place, values), (_, new_values) in zip(frames, new_frames):
            for name, value in values.items():
                lost += name not in new_values
                agreeing += new_values.get(name) == value
                if new_values.get(name, value) != value:
                    differences.append(f'{points}: {place}: {name} is {new_values[name]}, not {value}')
    print(*differences, f'{len(before)} {agreeing} {lost} {len(differences)}', sep='\n')


if 'gdb' in sys.modules:
    record(sys.modules['gdb'])
else:
    points, folders, old, new, *arguments = sys.argv[1:]
    compare(stops_of(old, 'stops.before', points, folders, arguments),
            stops_of(new, 'stops.after', points, folders, arguments))
