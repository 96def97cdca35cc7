#!/bin/bash
# The example manifest runs as the units run it, and the second night costs no work.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

need sqlite3
need_machine 'user namespaces'
jq '.output = "nightly"' "$REPOSITORY/deploy/nightly.json" >nightly.json

# unit_arguments UNIT: those of its ExecStart, with the paths moved into this folder.
unit_arguments() {
  sed -z 's/\\\n//g' "$REPOSITORY/deploy/$1" | sed -n 's/^ExecStart=[^ ]* //p' |
    sed -E "s#/(run|etc|var/lib)/bfarm/##g; s#--group bfarm#--group $(id -gn)#"
}

read -ra arguments < <(unit_arguments bfarm.service)
"$BFARM" "${arguments[@]}" &
service=$! BFARM_SERVER=socket
await service_answers

read -ra arguments < <(unit_arguments bfarm-nightly.service)
"$BFARM" "${arguments[@]}"
expect_report nightly '.images | map(select(.status == "rewritten" and .cached == false)) | length == 2'
"$BFARM" "${arguments[@]}"
expect_report nightly '.images | all(.cached)'
expect_text bfarm.prom bfarm_jobs
end_service TERM
