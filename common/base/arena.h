// Arenas own nearly all of bfarm's memory: one per function, per image and per batch.
// A zeroed struct arena is empty and ready. An arena belongs to one thread at a time, unless it has
// a lock.
// Running out of memory ends the process with a message, so no call here returns NULL.
#pragma once

#include <pthread.h>
#include <stddef.h>

struct arena {
  struct arena_slab *slabs;
  char *next;
  size_t left;
  pthread_mutex_t *lock; // With one, any thread may allocate.
};

// Also for a library that has run out, where doing without it would change an output's bytes.
_Noreturn void out_of_memory(void);

// Zeroed room for `count` objects, aligned for any type.
void *arena_array(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define arena_new(arena, type) ((type *)arena_array((arena), 1, sizeof(type)))
#define arena_new_array(arena, type, count) ((type *)arena_array((arena), (count), sizeof(type)))

// Enlarges an allocation of exactly `old_size` bytes, which may move. New bytes are not zeroed.
void *arena_grow(struct arena *arena, void *old, size_t old_size, size_t new_size)
    __attribute__((returns_nonnull));

void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_text(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Frees everything. The arena may be used again.
void arena_release(struct arena *arena);

// For what outlives every arena, and is given to free().
void *allocate_zeroed(size_t size) __attribute__((returns_nonnull));
