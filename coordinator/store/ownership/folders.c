#include "coordinator/store/ownership/folders.h"

#include <fcntl.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

static const char *note_for(const char *notes, const char *path, struct arena *arena) {
  return path_join(arena, notes, digest_name(arena, digest_of(text_bytes(path))));
}

bool folder_note_add(const char *notes, const char *path, struct error *error) {
  if (!folder_make(notes, error))
    return false;
  struct arena arena = {0};
  int note = open(note_for(notes, path, &arena), O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  bool added = note >= 0 || fail_errno(error, "cannot write in %s", notes);
  if (added)
    close(note);
  arena_release(&arena);
  return added;
}

void folder_note_add_above(const char *notes, const char *path) {
  struct arena arena = {0};
  struct error ignored;
  while (*(path = path_folder(&arena, path)))
    if (!folder_note_exists(notes, path))
      folder_note_add(notes, path, &ignored);
  arena_release(&arena);
}

bool folder_note_exists(const char *notes, const char *path) {
  struct arena arena = {0};
  bool exists = !access(note_for(notes, path, &arena), F_OK);
  arena_release(&arena);
  return exists;
}

void folder_note_drop(const char *notes, const char *path) {
  struct arena arena = {0};
  unlink(note_for(notes, path, &arena));
  arena_release(&arena);
}
