#!/bin/bash
# Graphviz reads the graph, with its counts, and a name with its syntax in it stays text.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"

need dot
prepare_subject
"$BFARM" inspect in/program counts -f classify --dot | dot -Tjson >graph.answer
expect_answer graph '[.edges[].label] | contains([" 990", " 10"])'
for file in out/program counting/program; do
  "$BFARM" inspect "$file" -f classify --dot | dot -Tjson >graph.answer
  expect_answer graph '(.label | startswith("The copy of classify")) and (.edges | length) >= 3'
done

name='a"];x->y[label="&lt;\N'
tool objcopy --redefine-sym "rare=$name" in/program renamed
"$BFARM" inspect renamed -f classify --dot | dot -Tjson >graph.answer
jq -r '.objects[]._ldraw_[].text // empty' graph.answer >texts
expect_text texts "; $name"
