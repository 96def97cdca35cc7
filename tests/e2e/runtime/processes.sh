#!/bin/bash
# Counts survive fork, exec, _exit and SIGKILL, and many processes leave one file.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$HERE/counting.bash"

compile in/program <<END
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
$WORK
int main(int count, char **arguments) {
  const char *how = count > 1 ? arguments[1] : "";
  work();
  if (!strcmp(how, "fork") && !fork())
    work();
  if (!strcmp(how, "exec"))
    execl(arguments[0], arguments[0], "", NULL);
  if (!strcmp(how, "kill"))
    raise(SIGKILL);
  wait(NULL);
  _exit(dup(2) != 3); // No descriptor is left open.
}
END
rewrite in out instrument 0 'options: {atomic_counters: true}'

count_into fork out/program fork 3>&-
expect_work fork program 2
count_into exec out/program exec 3>&-
expect_work exec program 2
expect_status 137 count_into kill out/program kill
expect_work kill program 1

for _ in {1..40}; do
  count_into many out/program &
done
wait
expect_equal "$(find many -type f | wc -l)" 1 "the number of files"
expect_work many program 40
