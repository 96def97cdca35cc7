// Listing, making and removing folders, and copying and replacing whole files.
#pragma once

#include <sys/stat.h>

#include "common/base/bytes.h"
#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/vector.h"

// The names in a folder, sorted, without "." and "..". Fails with errno set.
bool folder_list(struct arena *arena, const char *path, text_vector *names);

// Makes the folder and any that are missing above it.
bool folder_make(const char *path, struct error *error);

// Removes a file, or a folder and all in it, as far as it can. Follows no link.
void folder_remove(const char *path);

// Reads a file of at most `limit` bytes, which may be a pipe. A zero byte follows the content.
bool file_read(struct arena *arena, const char *path, size_t limit, struct bytes *content,
               struct error *error);

// Waits until the content is on the disk. Without this, a file that is renamed just before the
// machine fails may come back empty under its new name.
bool file_sync(int descriptor, struct error *error);

#define DRAFT_NAME_PREFIX ".bfarm-"

// Gives `path` this content by renaming a finished file, so that no reader sees a part of it.
bool file_replace(const char *path, struct bytes content, struct error *error);

bool file_digest_at(const char *path, struct digest *digest, struct error *error);
// False if either cannot be read.
bool files_are_equal(const char *one, const char *other);

// A name that no other thread, process or host will choose.
const char *unique_name(struct arena *arena, const char *prefix);
// Whether unique_name() may have chosen it.
bool is_unique_name(const char *name, const char *prefix);
// Whether digest_name() may have.
bool is_digest_name(const char *name);
