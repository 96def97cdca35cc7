#include "coordinator/trial/guest.h"

#include <errno.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/mirror.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/lent_shell.h"

#define USUAL_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
  FOLDER_MODE = S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH,
  FILE_MODE = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH,
  LARGEST_LIST = 64 << 20,
};

struct furnisher {
  const struct guest *guest;
  const char *root;
  struct arena *arena;
  struct error *error;
  struct account account;
  text_vector shell;
};

// Its real path, or NULL. Links are followed as they would be inside.
static const char *provide_folder(struct furnisher *furnisher, const char *path, mode_t mode) {
  struct arena *arena = furnisher->arena;
  text_vector names = path_components(arena, path);
  struct resolution found = {.path = ""};
  vector_each (name, &names) {
    const char *next = path_join(arena, found.path, *name);
    const char *real = path_join(arena, furnisher->root, next);
    if (!path_resolve(arena, furnisher->root, next, &found) &&
        (errno != ENOENT || mkdir(real, mode) || chmod(real, mode) ||
         !path_resolve(arena, furnisher->root, next, &found)))
      return NULL;
  }
  return S_ISDIR(found.status.st_mode) ? path_join(arena, furnisher->root, found.path) : NULL;
}

// An image with something odd in the way does without.
static void provide_setting(struct furnisher *furnisher, const char *name, struct bytes content) {
  const char *folder = provide_folder(furnisher, "etc", FOLDER_MODE);
  const char *path = folder ? path_join(furnisher->arena, folder, name) : NULL;
  struct error ignored;
  if (path && file_replace(path, content, &ignored))
    chmod(path, FILE_MODE);
}

// Commands share this machine's network. No image has these files, so it could not even look up
// "localhost".
static void provide_names(struct furnisher *furnisher) {
  static const char *const names[] = {"hosts", "resolv.conf"};
  struct arena *arena = furnisher->arena;
  struct bytes content;
  struct error ignored;
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (file_read(arena, path_join(arena, "/etc", names[i]), LARGEST_LIST, &content, &ignored))
      provide_setting(furnisher, names[i], content);
}

// Some programs, such as initdb, refuse to run for a user without a name.
static void provide_account(struct furnisher *furnisher) {
  struct arena *arena = furnisher->arena;
  struct buffer list = {.arena = arena};
  struct resolution found;
  struct bytes present = {0};
  struct error ignored;
  if (path_resolve(arena, furnisher->root, "etc/passwd", &found))
    file_read(arena, path_join(arena, furnisher->root, found.path), LARGEST_LIST, &present,
              &ignored);
  buffer_append(&list, present.data, present.size);
  if (present.size && present.data[present.size - 1] != '\n')
    buffer_print(&list, "\n");
  buffer_print(&list, arena_format(arena, "bfarm:x:%u:%u::/:/bin/sh\n", geteuid(), getegid()));
  provide_setting(furnisher, "passwd", buffer_bytes(&list));
}

static bool has_shell(const struct furnisher *furnisher) {
  struct resolution found;
  return path_resolve(furnisher->arena, furnisher->root, "bin/sh", &found) &&
         S_ISREG(found.status.st_mode);
}

static bool furnish(struct furnisher *furnisher) {
  const struct packed_system *system = furnisher->guest->system;
  struct arena *arena = furnisher->arena;
  const char *user = system->user ? system->user : arena_format(arena, "%u", geteuid());
  if (!account_find(furnisher->root, user, arena, &furnisher->account, furnisher->error))
    return false;
  provide_names(furnisher);
  provide_folder(furnisher, "tmp", S_ISVTX | ACCESSPERMS);
  if (!system->user && geteuid() && !furnisher->account.home)
    provide_account(furnisher);
  if (system->working_folder && !provide_folder(furnisher, system->working_folder, FOLDER_MODE))
    return fail(furnisher->error, "the image's WorkingDir, %s, cannot be made a folder",
                system->working_folder);
  return has_shell(furnisher) ||
         lend_shell(furnisher->root, arena, &furnisher->shell, furnisher->error);
}

// BuildKit writes "/" where a Dockerfile has no WORKDIR.
bool guest_enter(const struct guest *guest, const char *root, uint64_t *copied_at,
                 struct arena *arena, struct sandbox *scenery, struct error *error) {
  const struct packed_system *system = guest->system;
  struct furnisher furnisher = {guest, root, arena, .error = error};
  if (!mirror_tree(guest->tree, root, copied_at, error) || !furnish(&furnisher))
    return false;
  const char *home = furnisher.account.home;
  const char *folder = path_tidy(arena, system->working_folder ? system->working_folder : "");
  scenery->has_own_environment = true;
  vector_push(arena, &scenery->variables, USUAL_PATH);
  vector_push(arena, &scenery->variables,
              arena_format(arena, "HOME=%s", home && *home ? home : "/"));
  vector_append(arena, &scenery->variables, system->variables.items, system->variables.count);
  vector_push(arena, &scenery->variables, arena_format(arena, "BFARM_IMAGE=%s", guest->name));
  scenery->shell = furnisher.shell;
  if (system->user)
    scenery->account = arena_copy(arena, &furnisher.account, sizeof furnisher.account);
  if (*folder)
    scenery->folder = path_join(arena, "/", folder);
  return true;
}
