#include "coordinator/files/extended.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/base/bytes.h"

bool extended_attributes_digest(const char *path, struct digest *digest) {
  *digest = (struct digest){0};
  char names[XATTR_LIST_MAX];
  ssize_t size = llistxattr(path, names, sizeof names);
  if (size <= 0)
    return !size || errno == ENOTSUP;
  struct arena arena = {0};
  struct buffer all = {.arena = &arena};
  bool is_whole = true;
  for (const char *name = names; name - names < size; name += strlen(name) + 1) {
    char value[XATTR_SIZE_MAX];
    ssize_t value_size = lgetxattr(path, name, value, sizeof value);
    is_whole &= value_size >= 0;
    buffer_text(&all, name);
    buffer_sleb(&all, value_size);
    buffer_append(&all, value, value_size < 0 ? 0 : (size_t)value_size);
  }
  *digest = digest_of(buffer_bytes(&all));
  arena_release(&arena);
  return is_whole;
}
