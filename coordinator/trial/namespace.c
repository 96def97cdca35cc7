#include "coordinator/trial/namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool write_setting(const char *path, const char *text) {
  int descriptor = open(path, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    return false;
  bool written = write(descriptor, text, strlen(text)) > 0;
  close(descriptor);
  return written;
}

// An ordinary user needs a user namespace for the right to mount. It is lost again at exec.
bool enter_namespace(const char *user_map, const char *group_map, enum refused_step *refused) {
  *refused = REFUSED_NAMESPACE;
  if (unshare(CLONE_NEWNS)) {
    if (unshare(CLONE_NEWUSER))
      return false;
    *refused = REFUSED_RIGHTS;
    if (!write_setting("/proc/self/setgroups", "deny") ||
        !write_setting("/proc/self/uid_map", user_map) ||
        !write_setting("/proc/self/gid_map", group_map) || unshare(CLONE_NEWNS))
      return false;
  }
  *refused = REFUSED_MOUNT;
  // Otherwise the mounts would spread to the real tree.
  return !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

// A user namespace may add restrictions but not lift any. ST_ and MS_ agree on these three.
static bool make_read_only(const char *target) {
  struct statvfs system;
  return !statvfs(target, &system) &&
         !mount(NULL, target, NULL,
                MS_REMOUNT | MS_BIND | MS_RDONLY |
                    (system.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC)),
                NULL);
}

// Links stand for the two folders, whose names may hold the options' commas and colons. The
// overlay keeps its file system in memory alive.
static bool make_overlay(const struct binding *binding, const char *scratch) {
  struct stat status;
  if (stat(binding->source, &status) || mount("bfarm", scratch, "tmpfs", 0, "mode=755") ||
      chdir(scratch) || symlink(binding->source, "new") || symlink(binding->target, "old") ||
      mkdir("work", S_IRWXU) || mkdir("upper", S_IRWXU) ||
      chmod("upper", status.st_mode & ALLPERMS))
    return false;
  (void)!chown("upper", status.st_uid, status.st_gid);
  return !mount("bfarm", binding->target, "overlay", 0,
                "lowerdir=new:old,upperdir=upper,workdir=work") &&
         !chdir("/") && !umount2(scratch, MNT_DETACH);
}

bool make_binding(const struct binding *binding, const char *scratch) {
  if (binding->kind == BIND_OVERLAY)
    return make_overlay(binding, scratch);
  if (mount(binding->source, binding->target, NULL, MS_BIND | MS_REC, NULL))
    return binding->kind == BIND_IF_PRESENT && errno == ENOENT;
  return binding->kind != BIND_READ_ONLY || make_read_only(binding->target);
}
