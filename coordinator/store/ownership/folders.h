// Which folders of a tree bfarm has made. Only those are given other attributes, or removed when
// empty. Each has an empty file, its note, in the folder `notes`. Paths are relative to the tree.
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

// Before the folder is made.
bool folder_note_add(const char *notes, const char *path, struct error *error);
// For all folders above `path`, as far as it can.
void folder_note_add_above(const char *notes, const char *path);
bool folder_note_exists(const char *notes, const char *path);
void folder_note_drop(const char *notes, const char *path);
