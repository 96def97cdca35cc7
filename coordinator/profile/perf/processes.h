// Which file each process has mapped where, as a recording goes on. Memory follows the processes
// that are alive at one time.
#pragma once

#include "common/base/table.h"

struct mapping {
  uint64_t end; // Leads, so that a search finds the mapping around an address.
  uint64_t start;
  uint64_t offset; // In the file, of `start`.
  uint32_t file;   // NO_INDEX for memory that is no file's.
};

struct process {
  uint32_t other_threads;
  bool leader_exited;
  VECTOR(struct mapping) mappings; // By address, not overlapping.
};

// A zeroed table is empty.
struct processes {
  struct arena arena;
  VECTOR(struct process) list;
  index_vector unused;  // Of those that have ended.
  struct table indices; // By id: the index in `list`, plus one.
};

// NULL if it is not known. It is valid until the next change.
const struct process *process_find(const struct processes *processes, uint32_t id);
// NULL if no file is mapped there.
const struct mapping *mapping_around(const struct process *process, uint64_t address);

enum change_kind {
  CHANGE_MAP,  // The mapping replaces whatever it overlaps.
  CHANGE_FORK, // Starts a thread if the ids are equal, or a process with its parent's mappings.
  CHANGE_EXEC,
  CHANGE_EXIT,
};

struct change {
  uint64_t time; // Zero for at once.
  enum change_kind kind;
  uint32_t process;
  uint32_t other; // The parent of a fork, or the thread that exits.
  struct mapping mapping;
};

void processes_change(struct processes *processes, const struct change *change);
void processes_free(struct processes *processes);
