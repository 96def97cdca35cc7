"""Sourced by gdb once its breakpoints are set.

.dynsym names the old entry of an export, and a separate debug file names the copy, so `break f` gets
both. Only the location at the old entry's first byte is disabled: the copy's must stand for it.
"""
import gdb


def old_entry_of(name):
    try:
        return int(gdb.parse_and_eval(f"&'{name}.original'"))
    except gdb.error:
        return None


for point in gdb.breakpoints():
    if point.location.isidentifier():
        for location in point.locations:
            if location.address == old_entry_of(point.location):
                location.enabled = False
