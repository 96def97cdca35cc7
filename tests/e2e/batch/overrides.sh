#!/bin/bash
# Overrides exclude images, skip functions and set options for some images only.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/bin/plain
for name in by-name by-address flat excluded; do cp root/bin/plain root/bin/$name; done
address=0x$(tool nm root/bin/plain | sed -n 's/^0*\(.*\) T sensitive$/\1/p')
submit 0 out "overrides: [
  {images: \"by-name\", skip_functions: [\"sens*\", \"absent\"]},
  {images: \"/bin/by-a*\", skip_functions: \"$address\"},
  {images: \"bin/flat\", options: {reorder_blocks: false, split_functions: false}},
  {images: [\"bin/excluded\", \"nothing\"], exclude: true}]"
expect_equal "$(for name in plain by-name by-address flat; do out/bin/$name moved | tail -n 1; done | xargs)" \
  'moved original original moved'
expect_image out bin/by-address ".skips | any(.address == \"$address\" and .name == \"sensitive\" and .reason == \"excluded\")"
expect_image out bin/by-name '.warnings | any(test("absent"))'
expect_image out bin/excluded '.status == "unchanged"'
expect_report out '.warnings | any(test("nothing matches no image"))'
submit 0 all-flat 'options: {reorder_blocks: false, split_functions: false}'
cmp out/bin/flat all-flat/bin/flat
! cmp -s out/bin/plain all-flat/bin/plain || fail "the options leaked to another image"

# An override for each of many images costs linear time. Trying each on each would be 1.6 billion matches.
mkdir many
head -c 64 root/bin/plain >header
python3 - <<'END'
import json

header = open("header", "rb").read()
overrides = []
for i in range(40000):
    with open(f"many/p{i}.so", "wb") as image:
        image.write(header)
    overrides.append({"images": f"p{i}.s*" if i % 2 else f"/p{i}.so", "exclude": True})
json.dump({"root": "many", "images": ".", "mode": "shuffle", "output": "none", "overrides": overrides},
          open("none.json", "w"))
END
expect_status 0 "$BFARM" submit none.json
expect_report none '.summary.unchanged == 40000 and .warnings == []'
