// A qemu plugin that counts what a program executes: each block of straight code, how often it
// ends by going elsewhere than to the next instruction, and where each `br` leads.
//
//   qemu-aarch64 -plugin trace.so,output=FILE PROGRAM
//
// It serves programs of one thread. At exit FILE gets these lines, for `summarize`:
//
//   map LINE_OF_PROC_MAPS
//   block ADDRESS INSTRUCTIONS LAST_WORD EXECUTIONS DEPARTURES
//   jump FROM TO COUNT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/arch/aarch64/encoding.h"

// qemu's plugin interface, for which Debian has no header. qemu 9 and later want version 2 or more.
#ifndef PLUGIN_VERSION
#define PLUGIN_VERSION 1
#endif
struct translation;
struct translated_instruction;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct translation *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct translation *, void (*)(unsigned, void *),
                                          int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct translation *);
struct translated_instruction *qemu_plugin_tb_get_insn(const struct translation *, size_t index);
const uint8_t *qemu_plugin_insn_haddr(const struct translated_instruction *);
int qemu_plugin_install(uint64_t id, const void *information, int count, char **arguments);
const int qemu_plugin_version = PLUGIN_VERSION;

enum {
  JUMP_BUCKETS = 32
};

struct jump {
  struct jump *next;
  const uint8_t *to;
  uint64_t count;
};

struct traced_block {
  struct traced_block *next;
  const uint8_t *start; // As qemu's own process maps it.
  const uint8_t *end;
  uint32_t last_word;
  uint64_t executions;
  uint64_t departures;
  struct jump **jumps; // If it ends in `br`.
};

// qemu gives a translation's callback no argument of the plugin's choosing.
static struct {
  struct traced_block *blocks;
  struct traced_block *previous;
} trace;

static void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory)
    abort();
  return memory;
}

static void count_jump(struct traced_block *from, const uint8_t *to) {
  struct jump **link = &from->jumps[(uintptr_t)to / A64_SIZE % JUMP_BUCKETS];
  while (*link && (*link)->to != to)
    link = &(*link)->next;
  if (!*link)
    *link = allocate(1, sizeof(struct jump));
  (*link)->to = to;
  (*link)->count++;
}

static void on_execution(unsigned processor, void *data) {
  (void)processor;
  struct traced_block *block = data;
  struct traced_block *previous = trace.previous;
  trace.previous = block;
  block->executions++;
  if (!previous)
    return;
  previous->departures += previous->end != block->start;
  if (previous->jumps)
    count_jump(previous, block->start);
}

static void on_translation(uint64_t id, struct translation *translation) {
  (void)id;
  struct traced_block *block = allocate(1, sizeof(*block));
  block->start = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translation, 0));
  block->end = block->start + A64_SIZE * qemu_plugin_tb_n_insns(translation);
  block->last_word = a64_word(block->end - A64_SIZE);
  if ((block->last_word & 0xfffffc1f) == A64_BR)
    block->jumps = allocate(JUMP_BUCKETS, sizeof(struct jump *));
  block->next = trace.blocks;
  trace.blocks = block;
  qemu_plugin_register_vcpu_tb_exec_cb(translation, on_execution, 0, block);
}

static void write_block(FILE *output, const struct traced_block *block) {
  fprintf(output, "block %p %td %#" PRIx32 " %" PRIu64 " %" PRIu64 "\n", (const void *)block->start,
          (block->end - block->start) / A64_SIZE, block->last_word, block->executions,
          block->departures);
  for (size_t i = 0; block->jumps && i < JUMP_BUCKETS; i++)
    for (const struct jump *jump = block->jumps[i]; jump; jump = jump->next)
      fprintf(output, "jump %p %p %" PRIu64 "\n", (const void *)(block->end - A64_SIZE),
              (const void *)jump->to, jump->count);
}

static void on_exit_of_program(uint64_t id, void *path) {
  (void)id;
  FILE *output = fopen(path, "w");
  FILE *maps = fopen("/proc/self/maps", "r");
  if (!output || !maps) {
    perror(path);
    abort();
  }
  char line[BUFSIZ];
  while (fgets(line, sizeof(line), maps))
    fprintf(output, "map %s", line);
  for (const struct traced_block *block = trace.blocks; block; block = block->next)
    write_block(output, block);
  if (fclose(maps) || fclose(output))
    abort();
}

int qemu_plugin_install(uint64_t id, const void *information, int count, char **arguments) {
  (void)information;
  static const char key[] = "output=";
  if (count != 1 || strncmp(arguments[0], key, strlen(key)) != 0)
    return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_exit_of_program, strdup(arguments[0] + strlen(key)));
  return 0;
}
