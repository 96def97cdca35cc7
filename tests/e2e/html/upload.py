"""upload.py FILE DATE [PATH]:COUNT...: writes a perf.data with so many samples in each program under root/.

DATE is in seconds since 1970. Samples without a path are in no file.
"""
import os
import sys

sys.dont_write_bytecode = True
from nights import PerfFile, add, functions  # noqa: E402

recording = PerfFile()
for process, word in enumerate(sys.argv[3:], 1):
    path, count = word.rsplit(":", 1)
    add(recording, process, path, [functions(path)[0] if os.path.isfile("root" + path) else 0x1000] * int(count))
recording.write(sys.argv[1], int(sys.argv[2]))
