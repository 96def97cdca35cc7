#include "coordinator/store/attributes.h"

#include <linux/limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool copy_owner(const struct stat *status, int to) {
  if (!fchown(to, status->st_uid, status->st_gid))
    return true;
  // The group alone may be one of the user's own. If not, the file keeps the user's.
  (void)!fchown(to, (uid_t)-1, status->st_gid);
  return false;
}

static const char *copy_attribute(const char *from, int to, const char *name, bool owner_kept,
                                  struct arena *arena) {
  // These hold a hash of the input, which would get the output rejected.
  if (!strcmp(name, "security.ima") || !strcmp(name, "security.evm"))
    return NULL;
  if (!owner_kept && !strcmp(name, "security.capability"))
    return "its capabilities are dropped, since its owner cannot be kept";
  char value[XATTR_SIZE_MAX];
  ssize_t size = lgetxattr(from, name, value, sizeof value);
  if (size >= 0 && !fsetxattr(to, name, value, (size_t)size, 0))
    return NULL;
  struct error error;
  error_set_errno(&error, "its extended attribute %s is dropped", name);
  return arena_text(arena, error.text);
}

bool copy_attributes(const char *from, int to, struct arena *arena, text_vector *warnings,
                     struct error *error) {
  struct stat status;
  if (lstat(from, &status))
    return fail_errno(error, "cannot read the input's attributes");
  bool owner_kept = copy_owner(&status, to);
  mode_t mode = status.st_mode & ALLPERMS;
  if (!owner_kept && S_ISREG(status.st_mode) && mode & (S_ISUID | S_ISGID)) {
    mode &= ~(mode_t)(S_ISUID | S_ISGID);
    vector_push(arena, warnings, "its set-id bits are dropped, since its owner cannot be kept");
  }

  // A new file inherits an access list from its folder.
  fremovexattr(to, "system.posix_acl_access");
  char names[XATTR_LIST_MAX];
  ssize_t size = llistxattr(from, names, sizeof names);
  for (const char *name = names; name - names < size; name += strlen(name) + 1) {
    const char *warning = copy_attribute(from, to, name, owner_kept, arena);
    if (warning)
      vector_push(arena, warnings, warning);
  }
  return !fchmod(to, mode) || fail_errno(error, "cannot set the output's mode");
}
