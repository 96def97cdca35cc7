#include "common/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLAB_SIZE ((size_t)60 << 10)

// Allocations from this size up get a slab of their own, which realloc can enlarge without
// leaving a dead copy behind. Under AddressSanitizer all do, so that it sees their bounds.
#ifdef __SANITIZE_ADDRESS__
#define OWN_SLAB_SIZE ((size_t)1)
#else
#define OWN_SLAB_SIZE ((size_t)16 << 10)
#endif

struct arena_slab {
  struct arena_slab *next;
  struct arena_slab *previous;
  alignas(max_align_t) char data[];
};

_Noreturn void out_of_memory(void) {
  fputs("bfarm: out of memory\n", stderr);
  _Exit(EXIT_FAILURE);
}

static void *checked(void *memory) {
  if (!memory)
    out_of_memory();
  return memory;
}

void *allocate_zeroed(size_t size) {
  return checked(calloc(1, size));
}

static size_t slab_size(size_t size) {
  if (size > PTRDIFF_MAX - sizeof(struct arena_slab))
    out_of_memory();
  return sizeof(struct arena_slab) + size;
}

// Makes the neighbours that `slab` names point back at it.
static void *attach(struct arena *arena, struct arena_slab *slab) {
  if (slab->next)
    slab->next->previous = slab;
  if (slab->previous)
    slab->previous->next = slab;
  else
    arena->slabs = slab;
  return slab->data;
}

static void *add_slab(struct arena *arena, void *memory) {
  struct arena_slab *slab = checked(memory);
  slab->next = arena->slabs;
  slab->previous = NULL;
  return attach(arena, slab);
}

static void lock(const struct arena *arena) {
  if (arena->lock)
    pthread_mutex_lock(arena->lock);
}

static void *unlock(const struct arena *arena, void *result) {
  if (arena->lock)
    pthread_mutex_unlock(arena->lock);
  return result;
}

static void *allocate(struct arena *arena, size_t size) {
  lock(arena);
  if (size >= OWN_SLAB_SIZE)
    return unlock(arena, add_slab(arena, malloc(slab_size(size))));
  size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (size > arena->left || !arena->next) {
    arena->next = add_slab(arena, malloc(slab_size(SLAB_SIZE)));
    arena->left = SLAB_SIZE;
  }
  void *memory = arena->next;
  arena->next += size;
  arena->left -= size;
  return unlock(arena, memory);
}

void *arena_array(struct arena *arena, size_t count, size_t size) {
  size_t total = 0;
  if (__builtin_mul_overflow(count, size, &total))
    out_of_memory();
  if (total < OWN_SLAB_SIZE)
    return memset(allocate(arena, total), 0, total);
  lock(arena);
  return unlock(arena, add_slab(arena, calloc(1, slab_size(total))));
}

void *arena_grow(struct arena *arena, void *old, size_t old_size, size_t new_size) {
  if (old_size >= OWN_SLAB_SIZE) {
    void *slab = (char *)old - offsetof(struct arena_slab, data);
    lock(arena);
    return unlock(arena, attach(arena, checked(realloc(slab, slab_size(new_size)))));
  }
  void *memory = allocate(arena, new_size);
  return old_size ? memcpy(memory, old, old_size) : memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
  void *memory = allocate(arena, size);
  return size ? memcpy(memory, data, size) : memory;
}

char *arena_text(struct arena *arena, const char *text) {
  return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_format(struct arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *formatted = NULL;
  int length = vasprintf(&formatted, format, arguments);
  va_end(arguments);
  if (length < 0)
    out_of_memory();
  char *text = arena_copy(arena, formatted, (size_t)length + 1);
  free(formatted);
  return text;
}

void arena_release(struct arena *arena) {
  while (arena->slabs) {
    struct arena_slab *slab = arena->slabs;
    arena->slabs = slab->next;
    free(slab);
  }
  *arena = (struct arena){.lock = arena->lock};
}
