#!/bin/bash
# The time of all that a command starts is counted, for root and for other users.
# shellcheck source=tests/e2e/measure/common.bash
. "$(dirname "$0")/common.bash"

pace root/program
if machine_has 'perf events' 'children that nobody collects'; then
  measure 0 forks 'measure: "root/program forks"'
  expect_image forks program .held_back
fi
! machine_has 'user namespaces' 'as a user' || drop_privileges
measure 0 server 'measure: "root/program server"'
expect_image server program .held_back
expect_report server '.measurements[0] | .verdict == "not raced" and .ratio == 1'
expect_equal "$(listing server)" ''
