#include "coordinator/files/temporary.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

const char *temporary_files_folder(void) {
  const char *folder = getenv("TMPDIR");
  return folder && *folder ? folder : P_tmpdir;
}

// The remover makes the folder too, so that there is never one without it. In a session of its own,
// it is spared what is sent to the process group.
static _Noreturn void make_and_remove(const char *path, int lifeline) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  setsid();
  int cause = mkdir(path, S_IRWXU) ? errno : 0;
  char nothing = 0;
  if (write(lifeline, &cause, sizeof cause) > 0)
    (void)!read(lifeline, &nothing, sizeof nothing);
  if (!cause)
    folder_remove(path);
  _exit(0);
}

bool temporary_folder_open(struct temporary_folder *folder, struct arena *arena,
                           struct error *error) {
  const char *given = temporary_files_folder();
  char parent[PATH_MAX];
  int ends[2];
  if (!realpath(given, parent) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
    return fail_errno(error, "cannot make a folder in %s", given);
  const char *path = path_join(arena, parent, unique_name(arena, "bfarm-"));
  pid_t remover = fork();
  int cause = remover < 0 ? errno : ECHILD;
  if (!remover) {
    close(ends[0]);
    make_and_remove(path, ends[1]);
  }
  close(ends[1]);
  *folder = (struct temporary_folder){path, remover, ends[0]};
  if (read(ends[0], &cause, sizeof cause) > 0 && !cause)
    return true;
  temporary_folder_close(folder);
  errno = cause;
  return fail_errno(error, "cannot make a folder in %s", given);
}

void temporary_folder_close(struct temporary_folder *folder) {
  if (!folder->path)
    return;
  close(folder->lifeline);
  if (folder->remover > 0)
    waitpid(folder->remover, NULL, 0);
  folder->path = NULL;
}
