#include "coordinator/trial/divert/calls.h"

#include "common/base/kernel.h"
#include "common/base/numbers.h"

#define NONE NO_ARGUMENT

const struct call calls[] = {
    {SYS_openat, ROLE_OPEN, 0, 1, 0, true, 2},
    {CALL_OPENAT2, ROLE_OPEN_RESTRICTED, 0, 1, USE_READ, true, NONE},
    {SYS_execve, ROLE_EXECUTE, NONE, 0, USE_READ, true, NONE},
    {CALL_EXECVEAT, ROLE_EXECUTE, 0, 1, USE_READ, true, 4},
    {SYS_newfstatat, ROLE_LOOK, 0, 1, USE_LOOK, true, 3},
    {CALL_STATX, ROLE_LOOK, 0, 1, USE_LOOK, true, 2},
    {SYS_faccessat, ROLE_LOOK, 0, 1, USE_LOOK, true, NONE},
    {CALL_FACCESSAT2, ROLE_LOOK, 0, 1, USE_LOOK, true, 3},
    {SYS_readlinkat, ROLE_READ_LINK, 0, 1, USE_LOOK, false, NONE},
    {SYS_chdir, ROLE_LOOK, NONE, 0, USE_LOOK, true, NONE},
    {SYS_chroot, ROLE_CHANGE_ROOT, NONE, 0, USE_LOOK, true, NONE},
    {SYS_linkat, ROLE_CHANGE, 0, 1, USE_READ, false, 4},
    {SYS_linkat, ROLE_CHANGE, 2, 3, USE_WRITE, false, NONE},
    {SYS_getdents64, ROLE_LIST, 0, NONE, USE_LIST, false, NONE},
    {SYS_renameat, ROLE_CHANGE, 0, 1, USE_LOOK | USE_WRITE, false, NONE},
    {SYS_renameat, ROLE_CHANGE, 2, 3, USE_WRITE, false, NONE},
    {SYS_renameat2, ROLE_CHANGE, 0, 1, USE_LOOK | USE_WRITE, false, NONE},
    {SYS_renameat2, ROLE_CHANGE, 2, 3, USE_WRITE, false, NONE},
    {SYS_unlinkat, ROLE_CHANGE, 0, 1, USE_WRITE, false, NONE},
    {SYS_mkdirat, ROLE_CHANGE, 0, 1, USE_WRITE, false, NONE},
    {SYS_mknodat, ROLE_CHANGE, 0, 1, USE_WRITE, false, NONE},
    {SYS_symlinkat, ROLE_CHANGE, 1, 2, USE_WRITE, false, NONE},
    {SYS_utimensat, ROLE_CHANGE, 0, 1, USE_WRITE, true, 3},
    {SYS_truncate, ROLE_CHANGE, NONE, 0, USE_WRITE, true, NONE},
    {SYS_fchmodat, ROLE_CHANGE, 0, 1, 0, true, NONE},
    {CALL_FCHMODAT2, ROLE_CHANGE, 0, 1, 0, true, 3},
    {SYS_fchownat, ROLE_CHANGE, 0, 1, 0, true, 4},
    {SYS_setxattr, ROLE_CHANGE, NONE, 0, 0, true, NONE},
    {SYS_lsetxattr, ROLE_CHANGE, NONE, 0, 0, false, NONE},
    {CALL_SETXATTRAT, ROLE_CHANGE, 0, 1, 0, true, 2},
    {SYS_removexattr, ROLE_CHANGE, NONE, 0, 0, true, NONE},
    {SYS_lremovexattr, ROLE_CHANGE, NONE, 0, 0, false, NONE},
    {CALL_REMOVEXATTRAT, ROLE_CHANGE, 0, 1, 0, true, 2},
    {SYS_getxattr, ROLE_LOOK, NONE, 0, 0, true, NONE},
    {SYS_lgetxattr, ROLE_LOOK, NONE, 0, 0, false, NONE},
    {CALL_GETXATTRAT, ROLE_LOOK, 0, 1, 0, true, 2},
    {SYS_listxattr, ROLE_LOOK, NONE, 0, 0, true, NONE},
    {SYS_llistxattr, ROLE_LOOK, NONE, 0, 0, false, NONE},
    {CALL_LISTXATTRAT, ROLE_LOOK, 0, 1, 0, true, 2},
    {SYS_statfs, ROLE_LOOK, NONE, 0, 0, true, NONE},
    {SYS_inotify_add_watch, ROLE_LOOK, NONE, 1, 0, true, NONE},
    {SYS_name_to_handle_at, ROLE_LOOK, 0, 1, 0, false, 4},
    {SYS_getcwd, ROLE_TELL_FOLDER, NONE, NONE, 0, false, NONE},
    {SYS_bind, ROLE_SOCKET, NONE, 1, 0, false, NONE},
    {SYS_connect, ROLE_SOCKET, NONE, 1, 0, true, NONE},
#ifdef SYS_open // Newer architectures have only the calls above.
    {SYS_open, ROLE_OPEN, NONE, 0, 0, true, 1},
    {SYS_creat, ROLE_CHANGE, NONE, 0, USE_WRITE, true, NONE},
    {SYS_stat, ROLE_LOOK, NONE, 0, USE_LOOK, true, NONE},
    {SYS_lstat, ROLE_LOOK, NONE, 0, USE_LOOK, false, NONE},
    {SYS_access, ROLE_LOOK, NONE, 0, USE_LOOK, true, NONE},
    {SYS_readlink, ROLE_READ_LINK, NONE, 0, USE_LOOK, false, NONE},
    {SYS_link, ROLE_CHANGE, NONE, 0, USE_READ, false, NONE},
    {SYS_link, ROLE_CHANGE, NONE, 1, USE_WRITE, false, NONE},
    {SYS_getdents, ROLE_LIST, 0, NONE, USE_LIST, false, NONE},
    {SYS_rename, ROLE_CHANGE, NONE, 0, USE_LOOK | USE_WRITE, false, NONE},
    {SYS_rename, ROLE_CHANGE, NONE, 1, USE_WRITE, false, NONE},
    {SYS_unlink, ROLE_CHANGE, NONE, 0, USE_WRITE, false, NONE},
    {SYS_rmdir, ROLE_CHANGE, NONE, 0, USE_WRITE, false, NONE},
    {SYS_mkdir, ROLE_CHANGE, NONE, 0, USE_WRITE, false, NONE},
    {SYS_symlink, ROLE_CHANGE, NONE, 1, USE_WRITE, false, NONE},
    {SYS_mknod, ROLE_CHANGE, NONE, 0, 0, false, NONE},
    {SYS_chmod, ROLE_CHANGE, NONE, 0, 0, true, NONE},
    {SYS_chown, ROLE_CHANGE, NONE, 0, 0, true, NONE},
    {SYS_lchown, ROLE_CHANGE, NONE, 0, 0, false, NONE},
    {SYS_utime, ROLE_CHANGE, NONE, 0, 0, true, NONE},
    {SYS_utimes, ROLE_CHANGE, NONE, 0, 0, true, NONE},
    {SYS_futimesat, ROLE_CHANGE, 0, 1, 0, true, NONE},
#endif
    {CALL_IO_URING_SETUP, ROLE_UNSEEN, NONE, NONE, 0, false, NONE},
    {SYS_open_by_handle_at, ROLE_UNSEEN, NONE, NONE, 0, false, NONE},
    {SYS_mount, ROLE_UNSEEN, NONE, NONE, 0, false, NONE},
    {CALL_MOVE_MOUNT, ROLE_UNSEEN, NONE, NONE, 0, false, NONE},
    {SYS_pivot_root, ROLE_UNSEEN, NONE, NONE, 0, false, NONE},
    {SYS_setns, ROLE_UNSEEN, NONE, NONE, 0, false, NONE},
    {SYS_ptrace, ROLE_DEBUG, NONE, NONE, 0, false, NONE},
};
const size_t call_count = COUNT_OF(calls);

unsigned call_uses(const struct call *call, const uint64_t *arguments) {
  if (call->role != ROLE_OPEN)
    return call->uses;
  uint64_t flags = arguments[call->flags];
  if (flags & (O_PATH | O_DIRECTORY))
    return USE_LOOK;
  if ((flags & O_ACCMODE) == O_WRONLY || flags & O_TRUNC)
    return USE_WRITE;
  return (flags & O_ACCMODE) == O_RDWR || flags & O_CREAT ? USE_READ | USE_WRITE : USE_READ;
}

bool call_follows(const struct call *call, const uint64_t *arguments) {
  uint64_t flags = call->flags == NONE ? 0 : arguments[call->flags];
  if (call->role == ROLE_OPEN)
    return !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
  return call->follows ? !(flags & AT_SYMLINK_NOFOLLOW) : flags & AT_SYMLINK_FOLLOW;
}

bool call_is_notable(const struct call *call) {
  return call->uses || call->role == ROLE_OPEN || call->role == ROLE_UNSEEN ||
         call->role == ROLE_DEBUG;
}
