#include "coordinator/trial/account.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "coordinator/files/path.h"

enum {
  LINE_SIZE = 64 << 10,
};

static bool read_number(const char *text, uint32_t *number) {
  char *end = NULL;
  unsigned long long value = strtoull(text, &end, 10);
  *number = (uint32_t)value;
  return *text >= '0' && *text <= '9' && !*end && value < UINT32_MAX;
}

static FILE *open_list(const char *root, const char *path, struct arena *arena) {
  struct resolution found;
  return path_resolve(arena, root, path, &found) && S_ISREG(found.status.st_mode)
             ? fopen(path_join(arena, root, found.path), "re")
             : NULL;
}

// Sets `*name` if the user is listed.
static bool find_user(const char *root, const char *wanted, struct arena *arena,
                      struct account *account, const char **name) {
  bool is_number = read_number(wanted, &account->user);
  FILE *list = open_list(root, "etc/passwd", arena);
  char line[LINE_SIZE];
  struct passwd entry;
  for (struct passwd *found;
       list && !*name && !fgetpwent_r(list, &entry, line, sizeof line, &found);) {
    if (is_number ? entry.pw_uid == account->user : !strcmp(entry.pw_name, wanted)) {
      *account = (struct account){entry.pw_uid, entry.pw_gid,
                                  .home = arena_text(arena, entry.pw_dir ? entry.pw_dir : "/")};
      *name = arena_text(arena, entry.pw_name);
    }
  }
  if (list)
    fclose(list);
  return is_number || *name;
}

// A user whose group is given has no others.
static bool find_groups(const char *root, const char *wanted, const char *user, struct arena *arena,
                        struct account *account) {
  if (wanted && read_number(wanted, &account->group))
    return true;
  FILE *list = open_list(root, "etc/group", arena);
  char line[LINE_SIZE];
  struct group entry;
  bool is_found = !wanted;
  for (struct group *found; list && !fgetgrent_r(list, &entry, line, sizeof line, &found);) {
    if (!is_found && !strcmp(entry.gr_name, wanted)) {
      account->group = entry.gr_gid;
      is_found = true;
    }
    for (char **member = entry.gr_mem; !wanted && user && *member; member++)
      if (!strcmp(*member, user))
        vector_push(arena, &account->other_groups, entry.gr_gid);
  }
  if (list)
    fclose(list);
  return is_found;
}

bool account_find(const char *root, const char *wanted, struct arena *arena,
                  struct account *account, struct error *error) {
  char *group = arena_text(arena, wanted);
  const char *user = strsep(&group, ":");
  const char *name = NULL;
  *account = (struct account){0};
  if (!find_user(root, *user ? user : "0", arena, account, &name))
    return fail(error, "the image's user %s is not in its /etc/passwd", user);
  return find_groups(root, group && *group ? group : NULL, name, arena, account) ||
         fail(error, "the image's group %s is not in its /etc/group", group);
}

// The manifest's folder is root's, and may be closed to others. An ordinary user's commands get at
// all files too, since those are all that user's.
static void pass_on_access(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
  if (syscall(SYS_capget, &header, sets))
    return;
  sets[0].inheritable |= CAP_TO_MASK(CAP_DAC_OVERRIDE);
  if (!syscall(SYS_capset, &header, sets))
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0);
}

// The C library's own functions would wait for the coordinator's other threads.
bool account_assume(const struct account *account) {
  if (geteuid() || (!account->user && account->group == getegid()))
    return true;
  if (account->user)
    prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP);
  if (syscall(SYS_setgroups, account->other_groups.count, account->other_groups.items) ||
      syscall(SYS_setgid, account->group) || syscall(SYS_setuid, account->user))
    return false;
  if (account->user)
    pass_on_access();
  return true;
}
