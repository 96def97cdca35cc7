"""Stands in for `perf record -o -` on machines that this one is not.

It logs its arguments in $CALLS, and refuses any that $REFUSED lists. Otherwise it writes samples in
$SAMPLED or /usr/bin/absent, as its arguments ask for them, and then ends as $ENDING says.
There are $SAMPLES of them, and it prints $WARNING first.
"""
import os
import signal
import sys

from perf_file import ANY_BRANCH, PerfFile

arguments = sys.argv[1:]
with open(os.environ["CALLS"], "a") as calls:
    print(*arguments, file=calls)
if set(arguments) & set(os.environ.get("REFUSED", "").split()):
    sys.exit(os.environ.get("COMPLAINT", "Error:\n  not supported"))

START = 1 << 30
out = PerfFile(branch_type=ANY_BRANCH if "-j" in arguments else 0)
sys.stderr.write(os.environ.get("WARNING", ""))
path = os.environ.get("SAMPLED", "/usr/bin/absent")
out.map(0x7fffffff, 1, START, 1 << 20, 0, path, b"\xab" * 20 if "--buildid-mmap" in arguments else b"")
for i in range(int(os.environ.get("SAMPLES", 100))):
    out.sample(0x7fffffff, 2, START + 0x1000 + i, [(START + 0x1100, START + 0x1000)])
ending = os.environ.get("ENDING")
spoilt = {"garbage": b"This is not the output of perf.\n", "cut": out.piped()[:-5]}
sys.stdout.buffer.write(spoilt.get(ending, out.piped()))
sys.stdout.flush()
if ending == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
sys.exit("failed to write perf data" if ending == "failed" else 0)
