#include "coordinator/trial/mounts.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/layer.h"

struct planner {
  const struct collage *collage;
  const char *scratch;
  text_vector anchors; // Real paths that no overlay may cover.
  struct mount_plan *plan;
  struct arena *arena;
  struct error *error;
};

// The layer's entries in one folder, by what the root has under the same name.
struct survey {
  const char *path;
  const char *real;
  const char *laid;
  text_vector folders;   // A folder too.
  text_vector files;     // A regular file too.
  text_vector newcomers; // Nothing that they could be mounted on.
};

static void add_mount_points(struct planner *planner) {
  FILE *table = setmntent("/proc/self/mounts", "re");
  if (!table)
    return;
  char line[2 * PATH_MAX];
  for (struct mntent entry; getmntent_r(table, &entry, line, sizeof line);)
    vector_push(planner->arena, &planner->anchors, arena_text(planner->arena, entry.mnt_dir));
  endmntent(table);
}

static bool must_stay_real(const struct planner *planner, const struct survey *survey) {
  static const char *const trees[] = {"/etc", "/var", "/home", "/root", "/srv", "/mnt"};
  static const char *const folders[] = {"/", "/opt", "/usr", "/usr/local"};
  bool must = false;
  for (size_t i = 0; i < COUNT_OF(trees); i++)
    must = must || path_inside(survey->path, trees[i]);
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    must = must || !strcmp(survey->path, folders[i]);
  vector_each (anchor, &planner->anchors)
    must = must || path_inside(*anchor, survey->real);
  return must;
}

static mode_t type_of(const char *path) {
  struct stat status;
  return lstat(path, &status) ? 0 : status.st_mode & S_IFMT;
}

static struct survey survey_folder(const struct planner *planner, const char *path) {
  const struct collage *collage = planner->collage;
  struct arena *arena = planner->arena;
  struct survey survey = {path, .real = path_join(arena, collage->root, path + 1)};
  text_vector names = {0};
  if (collage->layer) {
    survey.laid = path_join(arena, collage->layer, path + 1);
    folder_list(arena, survey.laid, &names);
  }
  vector_each (name, &names) {
    mode_t type = type_of(path_join(arena, survey.laid, *name));
    bool is_new = S_ISLNK(type) || type != type_of(path_join(arena, survey.real, *name));
    text_vector *list = S_ISDIR(type) ? &survey.folders : &survey.files;
    vector_push(arena, is_new ? &survey.newcomers : list, *name);
  }
  return survey;
}

// Makes `place`, and shows `source` there.
static bool show(struct planner *planner, binding_vector *bindings, const char *source,
                 const char *place, bool is_laid) {
  const char *link = path_read_link(planner->arena, source);
  mode_t type = type_of(source);
  enum binding_kind laid_kind = S_ISDIR(type) ? BIND_OVERLAY : BIND_READ_ONLY;
  if (link)
    return !symlink(link, place) || fail_errno(planner->error, "cannot make %s", place);
  if (!type)
    return true;
  vector_push(planner->arena, bindings, {source, place, is_laid ? laid_kind : BIND_IF_PRESENT});
  return type_of(place) ||
         !(S_ISDIR(type) ? mkdir(place, S_IRWXU) : mknod(place, S_IFREG | S_IRUSR, 0)) ||
         fail_errno(planner->error, "cannot make %s", place);
}

static bool is_grafted(const struct planner *planner, const char *path) {
  vector_each (graft, &planner->collage->grafts)
    if (!strcmp(graft->path, path))
      return true;
  return false;
}

// The root's own entries are mounted by `bindings`.
static bool rebuild(struct planner *planner, const struct survey *survey, binding_vector *bindings,
                    struct rebuilt_folder *folder) {
  struct arena *arena = planner->arena;
  struct stat status;
  *folder = (struct rebuilt_folder){
      survey->real, .copy = path_join(arena, planner->scratch, unique_name(arena, ""))};
  if (stat(survey->real, &status) || !folder_list(arena, survey->real, &folder->names))
    return fail_errno(planner->error, "cannot read %s", survey->real);
  status.st_mode |= survey->path[1] ? 0 : S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH;
  bool built = make_folder_like(folder->copy, &status, planner->error);
  vector_each (name, &folder->names)
    if (!texts_contain(&survey->newcomers, *name) &&
        !is_grafted(planner, path_join(arena, survey->path, *name)))
      built = built && show(planner, bindings, path_join(arena, survey->real, *name),
                            path_join(arena, folder->copy, *name), false);
  vector_each (name, &survey->newcomers)
    built = built && show(planner, &planner->plan->early, path_join(arena, survey->laid, *name),
                          path_join(arena, folder->copy, *name), true);
  vector_append(arena, &folder->names, survey->newcomers.items, survey->newcomers.count);
  texts_sort(&folder->names);
  return built;
}

static bool arrange(struct planner *planner, const char *path);

static bool arrange_entries(struct planner *planner, const struct survey *survey) {
  struct arena *arena = planner->arena;
  vector_each (name, &survey->files)
    vector_push(arena, &planner->plan->early,
                {path_join(arena, survey->laid, *name), path_join(arena, survey->real, *name),
                 BIND_READ_ONLY});
  vector_each (name, &survey->folders)
    if (!arrange(planner, path_join(arena, survey->path, *name)))
      return false;
  return true;
}

static bool arrange(struct planner *planner, const char *path) {
  struct mount_plan *plan = planner->plan;
  struct survey survey = survey_folder(planner, path);
  if ((survey.files.count || survey.newcomers.count) && !must_stay_real(planner, &survey)) {
    vector_push(planner->arena, &plan->early, {survey.laid, survey.real, BIND_OVERLAY});
    return true;
  }
  struct rebuilt_folder folder;
  if (!arrange_entries(planner, &survey))
    return false;
  if (!survey.newcomers.count)
    return true;
  if (!rebuild(planner, &survey, &plan->early, &folder))
    return false;
  vector_push(planner->arena, &plan->early, {folder.copy, folder.real, BIND_WRITABLE});
  vector_push(planner->arena, &plan->rebuilt, folder);
  return true;
}

// Another root may lack mount points for the grafts, and must not be changed unless it is a copy.
static bool arrange_top(struct planner *planner) {
  const struct collage *collage = planner->collage;
  struct mount_plan *plan = planner->plan;
  struct survey survey = survey_folder(planner, "/");
  struct rebuilt_folder top = {.copy = "/"};
  if (!arrange_entries(planner, &survey))
    return false;
  if (collage->root_is_copy) {
    plan->new_root = top.copy = collage->root;
  } else if (collage->root[1] || survey.newcomers.count) {
    if (!rebuild(planner, &survey, &plan->late, &top))
      return false;
    plan->new_root = top.copy;
    if (!collage->root[1])
      vector_push(planner->arena, &plan->rebuilt, top);
  }
  vector_each (graft, &collage->grafts) {
    const char *place = path_join(planner->arena, top.copy, graft->path + 1);
    if (collage->root_is_copy)
      folder_remove(place); // It may be a link, which would lead out of the root.
    if (!show(planner, &plan->late, graft->source, place, false))
      return false;
  }
  return true;
}

bool mounts_plan(const struct collage *collage, const char *scratch, const text_vector *written,
                 struct arena *arena, struct mount_plan *plan, struct error *error) {
  struct planner planner = {collage, scratch, {written->items, written->count, 0},
                            plan,    arena,   error};
  *plan = (struct mount_plan){0};
  if (collage->layer)
    add_mount_points(&planner);
  return arrange_top(&planner);
}

const char *mounts_target(const struct mount_plan *plan, const struct collage *collage,
                          const char *path, struct arena *arena) {
  const char *first = arena_format(arena, "%.*s", (int)strcspn(path + 1, "/"), path + 1);
  bool is_new = plan->new_root && collage->layer &&
                type_of(path_join(arena, collage->layer, first)) &&
                type_of(path_join(arena, collage->layer, first)) !=
                    type_of(path_join(arena, collage->root, first));
  return path_join(arena, is_new ? plan->new_root : collage->root, path + 1);
}

void mounts_keep_new_files(const struct mount_plan *plan) {
  struct arena arena = {0};
  vector_each (folder, &plan->rebuilt) {
    text_vector names;
    folder_list(&arena, folder->copy, &names);
    vector_each (name, &names) {
      const char *place = path_join(&arena, folder->real, *name);
      if (!texts_contain(&folder->names, *name) && !type_of(place))
        rename(path_join(&arena, folder->copy, *name), place);
    }
  }
  arena_release(&arena);
}
