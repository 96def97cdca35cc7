// The record that an output keeps of its making: where each new instruction came from, and which
// bytes of the input were changed. Verification, profiles of outputs and debug information are
// built on it. It is stored in an allocated section, which no kind of strip removes.
// schemas/address-map.md describes the bytes. Kinds are stored by number: add new ones last.
#pragma once

#include "common/base/cursor.h"
#include "common/elf/image.h"
#include "common/model/fragment.h"

#define ADDRESS_MAP_SECTION ".bfarm.map"

enum run_kind {
  RUN_COPY,     // Instructions of unchanged length, byte for byte with those from `original` on.
  RUN_REPLACED, // A sequence that does what the one instruction at `original` does.
  RUN_BRANCH,   // The direct branch at `original`, resized or inverted.
  RUN_DISPATCH, // Part of a jump through a cloned table, standing for the instruction at
                // `original`.
  RUN_JUMP,
  RUN_COUNTER,
  RUN_RESTORE, // Gives a register of a dispatch or a guess the value that it has in the original.
  RUN_PADDING,
  RUN_TALLY,   // Counts where the indirect call or jump at `original` goes.
  RUN_GUESS,   // Tests whether the transfer at `original` goes where the code after it assumes.
  RUN_PASS_ON, // Makes the call that inlining put off, to go on at `original`.
  RUN_MARKER,  // A nop where inlining removed the call, return or jump at `original`.
  RUN_KIND_COUNT,
};

struct run_kind_info {
  const char *key;  // For JSON.
  const char *note; // For people.
  // It stands for the instruction at `original`. Any other run starts in the state in which the
  // program arrives there.
  bool is_instruction;
  bool is_inserted; // It does nothing that the original does, and only leads to `original`.
  bool serves_call; // It counts, tests or makes a call, or tests a dispatch.
  bool is_overhead; // Samples in it say nothing of the original.
};
extern const struct run_kind_info run_kind_infos[RUN_KIND_COUNT];

struct run {
  uint64_t address; // In a fragment, an offset into the piece.
  uint64_t original;
  uint64_t inlined_at; // The original call that this code replaces, or zero.
  uint32_t size;
  enum run_kind kind;
};
// Rising, with no gaps within a piece.
typedef VECTOR(struct run) run_vector;

struct mapped_piece {
  uint64_t address;
  uint32_t size; // Zero if the function has no such piece.
  struct bytes runs;
};

// What a RUN_DISPATCH was made for. Code alone does not say which table a register points to.
struct mapped_clone {
  uint64_t load;   // The original instruction that reads the table.
  uint64_t table;  // The original table.
  uint64_t base;   // What its entries count from, or zero.
  uint32_t offset; // Of the clone, in the function's tables.
  uint32_t count;  // Of the clone's entries.
};
typedef VECTOR(struct mapped_clone) clone_vector;

struct mapped_function {
  uint64_t original;
  uint32_t original_size;
  struct mapped_piece pieces[CODE_PIECES];
  uint64_t tables; // Its cloned jump tables.
  uint32_t tables_size;
  struct bytes clones; // From clone_encode(), one for each dispatch.
};

enum patch_kind {
  PATCH_ENTRY, // A jump from old code to its copy.
  // Earlier releases made these two, and their outputs can still be inspected.
  PATCH_POINTER,  // The stored value of a relocation or a dynamic symbol.
  PATCH_ADDRESS,  // An instruction of old code that forms a copy's address.
  PATCH_CALL,     // A direct call or jump of old code.
  PATCH_TRAP,     // Old code that can no longer be reached.
  PATCH_EXTENT,   // The instruction by which glibc's loader learns where it ends.
  PATCH_SEARCH,   // A call of that loader's search for a symbol, which goes by way of the index.
  PATCH_QUESTION, // A jump to a stub that remembers the processor's answer.
  PATCH_KIND_COUNT,
};

// In place of a function, for the patches that serve the loader's index, or come with it.
#define SERVES_INDEX 0

struct mapped_patch {
  uint64_t address;  // In the input.
  uint64_t function; // The original address of the function whose copy it is for.
  uint32_t size;
  enum patch_kind kind;
};

struct address_map {
  uint32_t version; // That it was read from.
  enum mode mode;
  struct bytes original_build_id;
  struct digest original_digest;
  VECTOR(struct mapped_function) functions; // By original address.
  VECTOR(struct mapped_patch) patches;      // By address.
  struct bytes overwritten;                 // The input's bytes under each PATCH_ENTRY in turn.
};

// A gate stands for a PLT stub, and lets calls of that into the copy which follows it.
static inline bool is_gate(const struct mapped_function *function, const struct run *run) {
  return run->kind == RUN_GUESS && !run->inlined_at &&
         run->original - function->original >= function->original_size;
}

// The compact form of the runs of one piece of the function at `original`.
void runs_encode(const run_vector *runs, uint64_t original, struct buffer *out);
// Appends the runs of one piece, with final addresses.
bool runs_decode(const struct mapped_function *function, enum piece piece, struct arena *arena,
                 run_vector *runs, struct error *error);

// The same runs one by one, for those who need only the first few. Check `cursor` at the end.
struct run_reader {
  struct cursor cursor;
  struct run run;
};
struct run_reader run_reader_for(const struct mapped_function *function, enum piece piece);
bool run_reader_next(struct run_reader *reader);

// The hot piece from the function's own start on, without any gate that comes before it.
struct mapped_piece piece_past_gate(const struct mapped_function *function);

void clone_encode(const struct mapped_clone *clone, struct buffer *out);
bool clones_decode(struct bytes encoded, struct arena *arena, clone_vector *clones,
                   struct error *error);

void address_map_write(const struct address_map *map, struct buffer *out);
// The image must have the section. The map points into the image and the arena.
bool address_map_read(const struct image *image, struct arena *arena, struct address_map *map,
                      struct error *error);

bool address_map_parse(struct bytes bytes, struct arena *arena, struct address_map *map,
                       struct error *error);
// Only what the map says of the input and the mode, which costs nothing however large it is.
bool address_map_parse_header(struct bytes bytes, struct address_map *map, struct error *error);

// Tells one link of an image from another. The image must have the section.
struct digest address_map_digest(const struct image *image);

// Finds code by its new address.
struct map_index;
struct map_index *map_index_build(const struct address_map *map, struct arena *arena);
// The function and run that hold `address`. False for an address outside the copies.
bool map_index_find(struct map_index *index, uint64_t address,
                    const struct mapped_function **function, struct run *run);
// The same, but it keeps no runs for later: slower deep in a piece, and free of cost in memory.
bool map_index_peek(const struct map_index *index, uint64_t address,
                    const struct mapped_function **function, struct run *run);
// The original address that `address`, inside `run`, stands for.
uint64_t run_original(const struct run *run, uint64_t address);
