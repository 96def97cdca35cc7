#include "coordinator/source/rpm/build_ids.h"

#include "common/base/texts.h"
#include "coordinator/files/path.h"

#define FOLDER "/.build-id/"
#define DEBUG_ENDING ".debug"

enum {
  FOLDER_DIGITS = 2,
};

static bool has_new_id(const struct packed_image *image) {
  return image->replacement && image->build_id && image->new_build_id &&
         strlen(image->build_id) > FOLDER_DIGITS && strlen(image->new_build_id) > FOLDER_DIGITS;
}

static const char *replace(const char *text, const char *old, const char *new,
                           struct arena *arena) {
  const char *place = strstr(text, old);
  return place
             ? arena_format(arena, "%.*s%s%s", (int)(place - text), text, new, place + strlen(old))
             : text;
}

static const char *spelled_as_path(const char *id, struct arena *arena) {
  return arena_format(arena, FOLDER "%.*s/%s", FOLDER_DIGITS, id, id + FOLDER_DIGITS);
}

static const struct rpm_file *file_at(const rpm_file_vector *files, const char *path) {
  return vector_find_text(files, path);
}

// The file itself, or what it links to. NULL if that is in another package.
static const struct rpm_file *follow(const rpm_file_vector *files, const struct rpm_file *file,
                                     struct arena *arena) {
  if (!file || !S_ISLNK(file->mode))
    return file;
  const char *joined = path_join(arena, path_folder(arena, file->path), file->target);
  text_vector parts = path_components(arena, joined);
  text_vector kept = {0};
  vector_each (part, &parts)
    if (strcmp(*part, "..") != 0)
      vector_push(arena, &kept, *part);
    else if (kept.count)
      kept.count--;
  return file_at(files, texts_join(arena, &kept, kept.count, "/"));
}

// Copies of a program share a build-id, and yet one may be rewritten and another not. So the file
// that a link stands for decides, if the package has it.
static const struct packed_image *image_behind(const rpm_file_vector *files,
                                               const struct rpm_file *link,
                                               const struct package_contents *contents,
                                               struct arena *arena) {
  const struct rpm_file *sibling =
      file_at(files, arena_format(arena, "%s" DEBUG_ENDING, link->path));
  const struct rpm_file *file = follow(files, sibling ? sibling : link, arena);
  bool is_known = file && S_ISREG(file->mode);
  struct arena scratch = {0};
  const struct packed_image *found = NULL;
  vector_each (image, &contents->images)
    if (!found && has_new_id(image) && (!is_known || file->replacement == image->replacement) &&
        strstr(link->path, spelled_as_path(image->build_id, &scratch)))
      found = image;
  arena_release(&scratch);
  return found;
}

// A number after the build-id stays, since it keeps sibling packages from owning the same name.
static void rename_after(struct rpm_file *file, const struct packed_image *image,
                         struct arena *arena) {
  const char *old = spelled_as_path(image->build_id, arena);
  const char *new = spelled_as_path(image->new_build_id, arena);
  file->path = replace(file->path, old, new, arena);
  file->target = replace(file->target, old, new, arena);
  if (S_ISLNK(file->mode))
    file->size = strlen(file->target);
}

// Drops repeats of the named folders, and those of them that hold nothing.
static void drop_needless_folders(rpm_file_vector *files, const text_vector *folders) {
  size_t kept = 0;
  for (size_t i = 0; i < files->count; i++) {
    const struct rpm_file *file = &files->items[i];
    const char *inside = i + 1 < files->count ? path_inside(file[1].path, file->path) : NULL;
    if (!S_ISDIR(file->mode) || !texts_contain(folders, file->path) || (inside && *inside))
      files->items[kept++] = *file;
  }
  files->count = kept;
}

void build_ids_move_files(rpm_file_vector *files, const struct package_contents *contents,
                          struct arena *arena) {
  rpm_file_vector moved = {0};
  text_vector folders = {0};
  vector_each (file, files) {
    const struct packed_image *image =
        strstr(file->path, FOLDER) ? image_behind(files, file, contents, arena) : NULL;
    vector_push(arena, &moved, *file);
    if (!image)
      continue;
    rename_after(vector_last(&moved), image, arena);
    const struct rpm_file *old_folder = file_at(files, path_folder(arena, file->path));
    if (!old_folder || !S_ISDIR(old_folder->mode))
      continue;
    struct rpm_file new_folder = *old_folder;
    new_folder.path = path_folder(arena, vector_last(&moved)->path);
    vector_push(arena, &folders, old_folder->path);
    vector_push(arena, &folders, new_folder.path);
    if (!file_at(files, new_folder.path))
      vector_push(arena, &moved, new_folder);
  }
  vector_sort_by_text(&moved);
  texts_sort(&folders);
  drop_needless_folders(&moved, &folders);
  *files = moved;
}

static void replace_in_tag(Header header, rpmTagVal tag, const struct package_contents *contents,
                           struct arena *arena) {
  text_vector texts = tag_texts(header, tag, arena);
  vector_each (text, &texts) {
    *text = arena_text(arena, *text); // It must outlast the tag.
    vector_each (image, &contents->images)
      if (has_new_id(image))
        *text = replace(*text, image->build_id, image->new_build_id, arena);
  }
  tag_set_texts(header, tag, &texts);
}

// A -debuginfo package provides "debuginfo(build-id) = ID", and file(1) prints "BuildID[sha1]=ID".
void build_ids_update_header(Header header, const struct package_contents *contents,
                             struct arena *arena) {
  replace_in_tag(header, RPMTAG_PROVIDEVERSION, contents, arena);
  replace_in_tag(header, RPMTAG_CLASSDICT, contents, arena);
}
