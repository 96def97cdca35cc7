// A traced thread, and how its system calls are changed.
//
// What the tracer cannot do for a thread, the thread does itself on an errand: its call is replaced
// by another, and then made again. So each function here that returns false has settled the call
// for now, by an errand or a result, and its caller has only to return.
#pragma once

#include <limits.h>

#include "common/base/bytes.h"
#include "coordinator/trial/divert/calls.h"
#include "coordinator/trial/divert/registers.h"

enum tracee_state {
  TRACEE_RUNNING,
  // In the others, it must stop again when the call returns.
  TRACEE_IN_CHANGED_CALL,
  TRACEE_MAKING_ROOM,
  TRACEE_OPENING_UP,
  TRACEE_ASKING,
};

enum {
  MOST_ANSWERS = 4,
};

struct tracee {
  pid_t id;
  enum tracee_state state;
  struct registers registers; // As it made the call,
  uint64_t number;
  uint64_t arguments[ARGUMENT_COUNT]; // and as the kernel is to get them.

  // Memory of its own for new arguments. Its stack may be a small one among other data.
  uint64_t room;
  uint64_t room_size;
  uint64_t room_used;

  // From the errands for the present call.
  bool has_opened_up;
  bool lacks_memory;
  size_t answer_count;
  struct {
    uint64_t question;
    int64_t result;
  } answers[MOST_ANSWERS];

  // See listing.h.
  uint64_t listed_folder;
  off_t listed_until;
};

// At the start of a call. False for a thread that has died, or is of a 32-bit program.
bool tracee_begin(struct tracee *tracee);
// At its end, unless it was left running.
void tracee_end(struct tracee *tracee);

// Each call is settled by one of these three, unless by an errand. All return false.
bool tracee_leave_call(struct tracee *tracee);
bool tracee_change_call(struct tracee *tracee);
bool tracee_answer(struct tracee *tracee, int64_t result);

bool tracee_read(struct tracee *tracee, uint64_t address, void *data, size_t size);
bool tracee_read_text(struct tracee *tracee, uint64_t address, char text[PATH_MAX]);
bool tracee_write(struct tracee *tracee, uint64_t address, const void *data, size_t size);
// For all that a call's new arguments take, before any is written.
bool tracee_reserve(struct tracee *tracee, uint64_t size);
// Writes into the room, and tells where.
bool tracee_pass(struct tracee *tracee, const void *data, size_t size, uint64_t *address);

// A link under /proc, as the thread would read it. The target is empty if it cannot.
bool tracee_read_link(struct tracee *tracee, const char *link, char target[PATH_MAX]);

bool tracee_file_position(struct tracee *tracee, int descriptor, int64_t *position);

// These two settle nothing.
bool peek_bytes(pid_t thread, uint64_t address, void *data, size_t size);
bool peek_text(pid_t thread, uint64_t address, char text[PATH_MAX]);
