"""usage: model.py BFARM FIRST_SEED LAST_SEED

Each seed gives a history of nights. In each, the world changes, foreign files are strewn about, and
the batch is run whole or in parts: perhaps first with a fault or an obstacle, then undisturbed.
The model is a single run on the same world into empty folders.

- Foreign files stay as they are, always.
- An undisturbed run, and any other that exits with 0, leaves the model's tree, debug files, report
  and status.
- No run removes an output whose input is unchanged, unless the model has none either.
- A run that fails for want of room, or is rejected, leaves no output whose input has changed.
"""
import collections
import json
import os
import random
import stat
import subprocess
import sys
from pathlib import Path

from world import World, remove

BFARM = sys.argv[1]
SCRATCH = Path.cwd()
ENVIRONMENT = {"LD_PRELOAD": str(SCRATCH / "faults.so"),
               "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
TREES = ["out", "out.debug"]
FOREIGN_NAMES = ["out/notes", "out/bin/mine", "out/lib/libmine.so", "out.debug/.build-id/readme",
                 "out.state/work/thesis/text", "out.state/work/run-1/lock", "out.state/logs/train-1.log",
                 "out.state/cache/draft-proposal", "out.state/cache/" + "d4" * 16, "out.state/written/list"]
# How many calls of each kind a run makes, roughly.
FAULT_SPANS = {"error": 300, "shortage": 70, "full": 40, "kill": 50}
REJECTED, KILLED = 2, -9
Result = collections.namedtuple("Result", "status tree report")
tally = collections.Counter()


class Violation(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise Violation(complaint)


def describe(path):
    """What is there, or None."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return "link", os.readlink(path)
    if stat.S_ISDIR(status.st_mode):
        return "folder", status.st_mode
    with open(path, "rb") as file:
        return "file", status.st_mode, hash(file.read())


def read_trees(folder):
    """Each name with what it holds, and with the first name of the same file."""
    paths = sorted(os.path.join(parent, name) for tree in TREES
                   for parent, folders, files in os.walk(folder / tree) for name in folders + files)
    first_names = {}
    names = {path: path[len(str(folder)) + 1:] for path in paths}
    return {name: (describe(path), first_names.setdefault(os.lstat(path).st_ino, name)) for path, name in names.items()}


def read_report(folder):
    report = json.loads((folder / "out.report.json").read_text().replace(str(folder), "FOLDER"))
    for image in report["images"]:
        del image["cached"]
    return report | {"timings": None, "retries": None}


def profiles_are_wrong(model):
    """Then earlier outputs stay, even if a damaged image keeps the run from being rejected."""
    return model.status == REJECTED or (model.report["mode"] == "optimize" and not any(
        image.get("profile", {}).get("weight") for image in model.report["images"]))


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.folder = SCRATCH / "history"
        remove(self.folder)
        self.world = World(self.random, self.folder)
        self.home = self.folder / "home"
        self.home.mkdir()
        # Most histories share a cache, which makes them fast and shows if a fault spoils an entry.
        self.cache = self.random.choices([{"cache": str(SCRATCH / "cache")}, {}, {"cache_megabytes": 0}], [16, 1, 1])[0]
        self.foreign = {}
        self.origins = {}  # For each output: what it holds, its input's name, and what that held.
        self.diary = []

    def start(self, folder, arguments, fault=None):
        tally["commands"] += 1
        self.diary.append(f"{folder.name}: bfarm {' '.join(arguments)}" + (f", with FAULT='{fault}'" if fault else ""))
        return subprocess.Popen([BFARM, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                env=ENVIRONMENT | ({"FAULT": fault} if fault else {}), text=True)

    def finish(self, process):
        messages = process.communicate()[1]
        self.diary += [f"  {line}" for line in messages.splitlines()] + [f"  status {process.returncode}"]
        self.messages += messages
        require(process.returncode in (0, 1, REJECTED, KILLED), "it crashed")
        return process.returncode

    def run(self, fault=None, absent=False):
        """One night's commands, of which one may get the fault or be left out. Returns the last status."""
        self.messages = ""
        submit = ["submit", "m.json", "-j1", "--memory", "1"]
        count = self.random.choice([2, 3] if absent else [0, 0, 0, 1, 2, 2, 2, 3, 3])
        parts = [submit + ["--part", f"{index + 1}/{count}"] for index in range(count)]
        self.random.shuffle(parts)
        commands = parts[absent:] + [["merge-reports", "m.json", "--parts", str(count)]] if count else [submit]
        victim = self.random.randrange(len(commands))
        together = self.random.random() < 0.3
        running = []
        for index, command in enumerate(commands):
            while running and (not together or command[0] == "merge-reports"):
                self.finish(running.pop())
            running.append(self.start(self.home, command, fault if index == victim else None))
        status = self.finish(running.pop())
        for name, content in self.foreign.items():
            require(describe(self.home / name) == content, f"the foreign file {name} was touched")
        return status

    def result(self, folder, status):
        return Result(status, read_trees(folder), read_report(folder) if status != REJECTED else None)

    def write_manifest(self, folder, cache):
        (folder / "m.json").write_text(json.dumps(self.world.settings | cache | {"output": "out"}))

    def run_model(self):
        folder = self.folder / "fresh"
        remove(folder)
        folder.mkdir()
        self.write_manifest(folder, {"cache": str(SCRATCH / "fresh-cache")})
        self.messages = ""
        return self.result(folder, self.finish(self.start(folder, ["submit", "m.json", "-j1"])))

    def add_foreign(self, name):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write("precious\n")
        os.utime(path, (1, 1))
        self.foreign[name] = describe(path)
        self.diary.append(f"foreign {name}")

    def compare(self, status, model):
        require(status == model.status, f"the status is {status}, and the model's {model.status}")
        if status == REJECTED:
            return
        own = self.result(self.home, status)
        for name in [] if profiles_are_wrong(model) else sorted(own.tree.keys() | model.tree.keys()):
            is_foreign = any(f"{foreign}/".startswith(f"{name}/") for foreign in self.foreign)
            require(is_foreign or own.tree.get(name) == model.tree.get(name),
                    f"{name} is {own.tree.get(name)}, and the model's {model.tree.get(name)}")
        for key, value in model.report.items():
            require(own.report[key] == value, f"the report's {key} are\n{own.report[key]}\nand the model's\n{value}")

    def note_origins(self, model):
        for image in model.report["images"]:
            if image["status"] == "rewritten" and "package" not in image:
                name = "out/" + image.get("output", image["path"])
                self.origins[name] = (model.tree[name][0], image["path"], describe(self.world.root / image["path"]))

    def is_input_unchanged(self, name):
        _, source, content = self.origins[name]
        path = self.world.root / source
        return describe(path) == content and os.path.realpath(path) == str(path)

    def good_outputs(self, model):
        return [name for name, (output, _, _) in self.origins.items()
                if self.is_input_unchanged(name) and describe(self.home / name) == output
                and (profiles_are_wrong(model) or name in model.tree)]

    def check_none_outdated(self, model):
        for name, (output, _, _) in self.origins.items():
            # Another mode or name of the same program may give the very same output.
            is_current = name in model.tree and model.tree[name][0] == output
            require(self.is_input_unchanged(name) or is_current or describe(self.home / name) != output,
                    f"{name} stays, though its input has changed")

    def run_and_check(self, model, **disturbance):
        good = self.good_outputs(model)
        status = self.run(**disturbance)
        for name in good:
            require(describe(self.home / name), f"the good output {name} was taken away")
        if status == 0 or not disturbance:
            self.compare(status, model)
        return status

    def run_with_fault(self, model):
        kind = self.random.choice(list(FAULT_SPANS))
        count = 1 if kind == "kill" else self.random.choice([1, 1, 3, 10 ** 6])
        first = self.random.randint(1, FAULT_SPANS[kind] // self.random.choice([1, 2, 4]))
        self.run_and_check(model, fault=f"{kind} {first} {count}")
        tally[kind] += "the fault strikes" in self.messages
        if kind == "full" and "matches no program or library; its" not in self.messages:
            self.check_none_outdated(model)

    def run_with_obstacle(self, model):
        """A file of the user's takes an output's name, or they edit the output."""
        names = [name for name, (what, first) in model.tree.items() if what[0] != "folder"
                 and (describe(self.home / name) or ["file"])[0] == "file"
                 and (self.home / name).parent.is_dir() and not (self.home / name).parent.is_symlink()]
        if not names:
            return
        name = self.random.choice(sorted(names))
        path = self.home / name
        content = path.read_bytes() if path.exists() else b""
        remove(path)
        path.write_bytes(content)
        self.add_foreign(name)
        status = self.run_and_check(model, fault=None)
        require(status == 1 and f"{name} is in the way" in self.messages, f"{name} is not reported")
        self.check_none_outdated(model)
        tally["obstacles"] += 1
        del self.foreign[name]
        path.unlink()
        for folder in Path(name).parents[:-2]:
            if not any((self.home / folder).iterdir()):
                (self.home / folder).rmdir()

    def night(self, is_last):
        self.write_manifest(self.home, self.cache)
        model = self.run_model()
        if self.random.random() < 0.5:
            self.add_foreign(self.random.choice(FOREIGN_NAMES))
        luck = self.random.random()
        if luck < 0.6:
            self.run_with_fault(model)
        elif luck < 0.7 and model.report:
            self.run_with_obstacle(model)
        elif luck < 0.8:
            tally["absent parts"] += 1
            self.run_and_check(model, absent=True)
        # A night that went wrong is not always made good before the next.
        if is_last or luck >= 0.8 or self.random.random() < 0.6:
            self.run_and_check(model)
            if "matches no program or library; its" not in self.messages:
                self.check_none_outdated(model)
            if model.report:
                self.note_origins(model)
            tally[f"nights ending with {model.status}"] += 1

    def live(self):
        for nights_left in reversed(range(self.random.randint(2, 4))):
            self.night(is_last=not nights_left)
            for _ in range(self.random.randint(1, 4) if nights_left else 0):
                self.diary.append(self.world.change())


def main():
    seeds = range(int(sys.argv[2]), int(sys.argv[3]) + 1)
    failed = []
    for seed in seeds:
        history = History(seed)
        try:
            history.live()
        except Violation as violation:
            print(*([] if failed else history.diary), f"history {seed}: {violation}", sep="\n", flush=True)
            failed.append(seed)
    print(f"{len(seeds)} histories:", ", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    if len(seeds) >= 30 and not all(tally[kind] for kind in FAULT_SPANS):
        print("a kind of fault never struck")
        return 1
    return 1 if failed else 0


sys.exit(main())
