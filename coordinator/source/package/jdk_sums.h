// A JDK that comes without jmods (JEP 493) links new runtimes from its own installed files. jlink
// checks those against SHA-512 sums in lib/modules, and stops if one has changed.
#pragma once

#include "common/base/arena.h"
#include "common/base/bytes.h"

#define JDK_MODULES "lib/modules"
#define JDK_SUMS_REASON "jlink checks it against a sum in its JDK's " JDK_MODULES

// The size of the header and the index of such a file, which starts with these bytes. Zero if it is
// no file of that kind.
uint64_t jdk_index_size(struct bytes start);

// Where the file would be if `path` were a program or library of a JDK. NULL if it cannot be one.
const char *jdk_modules_for(const char *path, struct arena *arena);

// Reads only the index, and the file may end after that.
bool jdk_modules_hold_sums(const char *modules);
