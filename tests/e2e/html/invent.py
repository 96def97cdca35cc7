"""invent.py TEMPLATE COUNT NIGHT: prints a made-up report of COUNT images, with the head of a real one.

Image i is failed if i % 500 is 7, refused if i % 50 is 3, unchanged if i % 4 is 1, and otherwise rewritten.
Night 2 differs from night 1 in images 0, 2, 4, 6 and 8, lacks the last one, and has one more.
"""
import json
import random
import sys

HOSTILE_NAMES = [
    "</script><script>window.attacked = 1</script>",
    '<img src=x onerror="window.attacked = 1">',
    "<!--<script>",
    "__proto__",
    "/* scripts */ &amp; \"'`${attacked = 1}",
    "gpj.\u202eexe\n\x1b[2J\u2028",
    "long" * 250,
]
REFUSALS = ["it is a Go program", "it has {} bytes of payload appended"]
SKIPS = ["undecodable", "reads-own-pc", "exception-table"]
BUCKETS = 128
LEAST_MAPPED_WEIGHT = 10**7  # Only an open row draws its heat map, and the tests open hot ones.


def heat(start, size, buckets):
    return {"start": hex(start), "end": hex(start + size), "buckets": buckets}


def heat_maps(chance, weight, size):
    before = [int(chance.random() ** 8 * weight / 10) * (chance.random() < 0.6) for _ in range(BUCKETS)]
    after = [weight >> (i + 1) if i < 12 else 0 for i in range(BUCKETS)]
    return {"heat_before": heat(0x1000, size // 2, before), "heat_after": heat(size, size // 2, after)}


def figures(chance, weight, skipped_weight):
    size = chance.randrange(20_000, 9_000_000)
    return {
        "size_before": size, "size_after": size + size // chance.randrange(3, 20),
        "code_bytes": size // 2, "rewritten_bytes": size // 8, "hot_bytes": size // 20, "cold_bytes": size // 14,
        "profile_weight": weight, "rewritten_weight": weight - skipped_weight, "profiled_functions": 40,
        "hot_pages_before": 100, "hot_pages_after": chance.randrange(15, 60),
        "taken_branches_before": 1000, "taken_branches_after": 400,
        "executed_bytes": size // chance.randrange(10, 40),
    } | (heat_maps(chance, weight, size) if weight > LEAST_MAPPED_WEIGHT else {})


def image(index):
    chance = random.Random(index)
    weight = 10**9 // (index + 1)
    result = {
        "path": f"usr/lib/lib{index:05}.so", "status": "rewritten", "cached": False, "build_id": f"{index:040x}",
        "functions": {"total": 0, "rewritten": 0, "skipped": 0}, "skips": [],
    }
    if index % 500 == 7:
        return result | {"status": "failed", "reason": f"section {index} lies outside the file"}
    if index % 4 == 1 and index % 50 != 3:
        return result | {"status": "unchanged", "reason": "no profile covers it"}
    result["profile"] = {"kind": "exact", "samples": 0, "branches": 0, "weight": weight, "stale": False,
                         "translated": False, "matched": 1.0}
    if index % 50 == 3:
        return result | {"status": "refused", "reason": REFUSALS[index > 3].format(index)}
    # The commonest reason is the coldest, and the rarest the hottest.
    skips = [{"address": hex(0x1000 + i), "reason": SKIPS[i], "weight": weight // 100 * i * i}
             for i in range(len(SKIPS)) if index % (1 + 9 * i) == 0]
    return result | {
        "functions": {"total": 200, "rewritten": 40, "skipped": len(skips)}, "skips": skips,
        "output_build_id": f"{index + 1:040x}",
        "figures": figures(chance, weight, sum(skip["weight"] for skip in skips)),
    }


def change_overnight(images):
    images[0]["figures"]["taken_branches_after"] = 700
    images[2]["figures"]["taken_branches_after"] = 300
    images[4] = image(7) | {"path": images[4]["path"]}
    images[6]["build_id"] = "aa"
    images[8]["output_build_id"] = "bb"
    images[-1]["path"] = "usr/lib/newcomer.so"


def main():
    with open(sys.argv[1]) as source:
        report = json.load(source)
    images = [image(index) for index in range(int(sys.argv[2]))]
    for victim, name in zip(images[10::2], HOSTILE_NAMES):
        victim |= {"path": name, "warnings": [name]}
        victim["skips"][0]["name"] = name
    if sys.argv[3] == "2":
        change_overnight(images)
    report["images"] = sorted(images, key=lambda each: each["path"].encode())
    report["summary"] = {status: sum(each["status"] == status for each in images) for status in report["summary"]}
    print(json.dumps(report))


main()
