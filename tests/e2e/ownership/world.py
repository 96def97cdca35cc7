"""A root and a manifest that change at random, as a distribution does from night to night."""
import os
import shutil
from pathlib import Path

STOCK = Path("stock").resolve()
DEBUG_FILES = Path("debug").resolve()
# Few names, so that they collide: a program becomes a link, a folder, another program's name.
NAMES = ["bin/a", "bin/b", "bin/x", "bin/x/y", "bin/x/z/w", "lib/libx.so", "lib/libx.so.1", "lib/libx.so.1.0",
         "lib/libx.so.1.1", "opt/deep/tool"]
PACKAGES = ["pool/tool_1_all.deb", "pool/tool_2_all.deb", "pool/tool.deb"]
PROGRAMS = ["0", "1", "2", "3"]


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


class World:
    def __init__(self, random, folder):
        self.random = random
        self.root = folder / "root"
        self.profiles = folder / "profiles"
        self.settings = {"root": str(self.root), "images": ["bin", "lib", "opt", "pool"], "mode": "shuffle"}
        for name in self.settings["images"]:
            (self.root / name).mkdir(parents=True)
        shutil.copytree(DEBUG_FILES, self.root / "usr/lib/debug")
        self.profiles.mkdir()
        if random.random() < 0.3:
            self.settings |= {"mode": "optimize", "profiles": str(self.profiles)}
            self.change_profiles()
        for change in (self.install, self.install, self.install, self.link):
            change()

    def change(self):
        """Returns what it did, in words."""
        changes = [self.install, self.install, self.overwrite, self.uninstall, self.rename, self.rename, self.link,
                   self.link, self.hard_link, self.change_mode, self.add_package, self.damage, self.exclude,
                   self.narrow, self.reseed, self.change_profiles, self.change_profiles, self.snapshot]
        change = self.random.choice(changes)
        return f"{change.__name__} {change()}"

    def some_name(self, files_only=False):
        names = [name for name in NAMES + PACKAGES if (self.root / name).is_file()
                 and not (files_only and (self.root / name).is_symlink())]
        return self.random.choice(names) if names else self.install()

    def clear(self, name):
        """Frees a name, and makes folders of the names above it."""
        for folder in reversed(Path(name).parents):
            if (self.root / folder).is_symlink() or not (self.root / folder).is_dir():
                remove(self.root / folder)
                (self.root / folder).mkdir()
        remove(self.root / name)
        return self.root / name

    def place(self, content, name):
        self.clear(name).write_bytes(content)
        return name

    def some_program(self):
        return (STOCK / self.random.choice(PROGRAMS)).read_bytes()

    def install(self):
        return self.place(self.some_program(), self.random.choice(NAMES))

    def add_package(self):
        return self.place((STOCK / self.random.choice(["1.deb", "2.deb"])).read_bytes(), self.random.choice(PACKAGES))

    def damage(self):
        return self.place(self.some_program()[:3000], self.random.choice(NAMES))

    def overwrite(self):
        """In place, and with the old time. The programs are all of one size."""
        path = self.root / self.some_name(files_only=True)
        status = path.stat()
        path.write_bytes(self.some_program())
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return path

    def uninstall(self):
        name = self.some_name()
        remove(self.root / name)
        return name

    def rename(self):
        """Links to the file follow it, as a soname does."""
        old, new = self.some_name(files_only=True), self.random.choice(NAMES)
        links = [name for name in NAMES if (self.root / name).is_symlink()
                 and os.path.realpath(self.root / name) == str(self.root / old)]
        (self.root / old).rename(self.root / "moving")
        (self.root / "moving").rename(self.clear(new))
        for name in links:
            if (self.root / name).is_symlink():
                self.aim(name, new)
        return old, new

    def aim(self, name, target):
        self.clear(name).symlink_to(os.path.relpath(target, os.path.dirname(name)))

    def link(self):
        target, name = self.some_name(), self.random.choice(NAMES)
        self.aim(name, target)
        return name, target

    def hard_link(self):
        target, name = self.some_name(files_only=True), self.random.choice(NAMES)
        if target in NAMES:
            os.link(self.root / target, self.root / "moving")
            (self.root / "moving").rename(self.clear(name))
        return name, target

    def snapshot(self):
        """As `cp -al` does."""
        name = self.some_name(files_only=True)
        os.link(self.root / name, self.root.parent / f"snapshot-{self.random.getrandbits(48)}")
        return name

    def change_mode(self):
        name = self.some_name(files_only=True)
        (self.root / name).chmod(self.random.choice([0o755, 0o744, 0o644]))
        return name

    def exclude(self):
        self.settings["overrides"] = [{"images": name, "exclude": True}
                                      for name in self.random.sample(NAMES, self.random.randrange(3))]
        return self.settings["overrides"]

    def narrow(self):
        self.settings["images"] = self.random.sample(["bin", "lib", "opt", "pool"], self.random.randint(2, 4))
        return self.settings["images"]

    def reseed(self):
        self.settings["seed"] = self.random.randrange(2)
        return self.settings["seed"]

    def change_profiles(self):
        for path in self.profiles.iterdir():
            path.unlink()
        names = self.random.sample(PROGRAMS + ["stranger"], self.random.choice([0, 1, 1, 2, 3, 4, 4, 5]))
        for name in names:
            shutil.copy(STOCK / f"{name}.counts", self.profiles)
        return names
