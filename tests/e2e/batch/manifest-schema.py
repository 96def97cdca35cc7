"""manifest-schema.py BFARM REPOSITORY: the reader, the schema and the manual agree on manifests."""
import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema

bfarm, repository = sys.argv[1], Path(sys.argv[2])
schema = json.loads((repository / "schemas/manifest.schema.json").read_text())
manual = (repository / "docs/manifest.md").read_text()
validator = jsonschema.Draft202012Validator(schema)
BASE = {"images": ["no-such-*"], "output": "out", "profiles": ["p"]}


def complaint(manifest):
    """What the reader says. A manifest that it accepts gets as far as finding no images."""
    Path("m.json").write_text(json.dumps(manifest))
    done = subprocess.run([bfarm, "submit", "m.json"], capture_output=True, text=True)
    assert done.returncode == 2, (manifest, done)
    return None if "matches no program" in done.stderr else done.stderr


def known_keys(manifest):
    return set(re.search(r"choose from (.*)", complaint(manifest))[1].split(", "))


switches = schema["$defs"]["options"]["properties"]
for keys, described in [(known_keys({"zzzzzz": 1}), schema["properties"]),
                        (known_keys({"options": {"zzzzzz": 1}}), switches),
                        (known_keys({"overrides": [{"zzzzzz": 1}]}), schema["$defs"]["override"]["properties"])]:
    assert keys == set(described), f"the schema and the reader differ in {keys ^ set(described)}"
    for key in keys:
        assert f"| `{key}` |" in manual, f"docs/manifest.md has no row for {key}"

for key, default in json.loads(Path("defaults.json").read_text()).items():
    assert switches[key]["default"] == default, f"the schema has another default for {key}"
    assert f"| `{key}` | {json.dumps(default)} |" in manual, f"docs/manifest.md has another default for {key}"

VALUES = [".", "", ["a*"], [], [1], 7, -1, True, None, {}]
cases = [{**BASE, key: value}
         for key in ("images", "report", "seed", "chroot", "require_check", "options", "overrides", "check")
         for value in VALUES if (key, value) not in [("images", "."), ("report", ".")]]
cases += [{key: value for key, value in BASE.items() if key != left_out} for left_out in BASE]
cases += [{**BASE, **more} for more in [
    {"mode": "shuffle", "profiles": []}, {"mode": "shuffle", "train": "true"}, {"mode": "fast"},
    {"seed": 3.0}, {"seed": 3.5}, {"seed": 1e30},
    {"profiles": [], "train": ["true"]}, {"profiles": []}, {"version_suffix": "-1"}, {"version_suffix": "~x1"},
    {"version_suffix": "00"}, {"version_suffix": "0~1"}, {"version_suffix": "0a"}, {"version_suffix": "+x~1"},
    {"overrides": [{"exclude": True}]}, {"overrides": [{"images": "a", "options": {"remove_nops": False}}]}]]
for case in cases:
    said = complaint(case)
    assert validator.is_valid(case) == (said is None), f"they disagree on {case}: {said}"
