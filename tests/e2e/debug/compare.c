// usage: compare addresses OUTPUT
//          Prints the new and the old address of each copied instruction.
//        compare inlined OUTPUT
//          Prints the new address of each run of inlined instructions.
//        compare locations OUTPUT OLD_DWARF NEW_DWARF
//          Asks libdw where each variable is at those addresses, and prints how many answers agree
//          and how many differ.
//        compare callees DWARF
//          Prints how many call sites name code, and the most ranges that such a callee has.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/numbers.h"
#include "worker/debug/translation.h"

enum {
  // The places at which one variable is compared, spread over its scope.
  MOST_PLACES = 48,
};

struct pair {
  uint64_t old;
  uint64_t new;
};
typedef VECTOR(struct pair) pair_vector;

struct comparison {
  pair_vector pairs;
  Dwarf *new;
  uint64_t agreeing;
  uint64_t differing;
};

static bool list_runs(const struct image *image, struct arena *arena, run_vector *runs,
                      struct error *error) {
  struct address_map map;
  if (!address_map_read(image, arena, &map, error))
    return false;
  vector_each (function, &map.functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      if (!runs_decode(function, piece, arena, runs, error))
        return false;
  return true;
}

static void print_inlined(const run_vector *runs) {
  vector_each (run, runs)
    if (run->inlined_at && (run_kind_infos[run->kind].is_instruction || run->kind == RUN_MARKER))
      printf("%#" PRIx64 "\n", run->address);
}

// x86 instructions are not decoded here: every byte of a copied run stands for its twin.
static void list_pairs(const struct image *image, const run_vector *runs, struct arena *arena,
                       pair_vector *pairs) {
  uint32_t step = image->header.e_machine == EM_AARCH64 ? 4 : 1;
  vector_each (run, runs) {
    uint32_t size = run->kind == RUN_COPY ? run->size : 1;
    for (uint32_t i = 0; run_kind_infos[run->kind].is_instruction && !run->inlined_at && i < size;
         i += step)
      vector_push(arena, pairs, (struct pair){run->original + i, run->address + i});
    // A caller's frame is looked up at the last byte of its call.
    uint8_t call = relative_call_size(image, run->original);
    if (call && run->kind != RUN_COPY && run_kind_infos[run->kind].is_instruction &&
        !run->inlined_at)
      vector_push(arena, pairs,
                  (struct pair){run->original + call - 1, run->address + run->size - 1});
  }
  vector_sort(pairs);
}

// A digest of the first expression that holds at `address`, or zero if none does.
static uint64_t location_at(Dwarf_Die *variable, uint64_t address) {
  Dwarf_Attribute attribute;
  Dwarf_Op *operations;
  size_t count;
  if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
      dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) <= 0)
    return 0;
  uint64_t hash = 1;
  for (size_t i = 0; i < count; i++) {
    uint64_t facts[] = {operations[i].atom, operations[i].number};
    hash = hash_of(facts, sizeof facts, hash);
  }
  return hash;
}

static void compare_variable(struct comparison *comparison, Dwarf_Die *old, Dwarf_Die *scope) {
  Dwarf_Die new;
  if (!dwarf_offdie(comparison->new, dwarf_dieoffset(old), &new)) {
    comparison->differing++;
    return;
  }
  Dwarf_Addr base, start, end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(scope, next, &base, &start, &end)) > 0 && start;) {
    pair_vector inside;
    vector_slice(&inside, &comparison->pairs, start, end);
    for (size_t i = 0; i < inside.count; i += 1 + inside.count / MOST_PLACES) {
      struct pair pair = inside.items[i];
      uint64_t expected = location_at(old, pair.old);
      bool agrees =
          expected == location_at(&new, pair.new) && expected == location_at(&new, pair.old);
      comparison->agreeing += agrees && expected;
      comparison->differing += !agrees;
    }
  }
}

static void compare_children(struct comparison *comparison, Dwarf_Die *parent) {
  Dwarf_Die child;
  for (int status = dwarf_child(parent, &child); !status;
       status = dwarf_siblingof(&child, &child)) {
    if (dwarf_hasattr(&child, DW_AT_location) && dwarf_tag(parent) != DW_TAG_compile_unit)
      compare_variable(comparison, &child, parent);
    compare_children(comparison, &child);
  }
}

static bool compare_locations(pair_vector pairs, char **paths, struct error *error) {
  int files[] = {open(paths[0], O_RDONLY), open(paths[1], O_RDONLY)};
  Dwarf *old = dwarf_begin(files[0], DWARF_C_READ);
  struct comparison comparison = {.pairs = pairs, .new = dwarf_begin(files[1], DWARF_C_READ)};
  if (!old || !comparison.new)
    return fail(error, "%s", dwarf_errmsg(-1));
  Dwarf_Die root;
  for (Dwarf_CU *unit = NULL; !dwarf_get_units(old, unit, &unit, NULL, NULL, &root, NULL);)
    compare_children(&comparison, &root);
  printf("%" PRIu64 " %" PRIu64 "\n", comparison.agreeing, comparison.differing);
  dwarf_end(old);
  dwarf_end(comparison.new);
  return true;
}

struct callees {
  uint64_t sites;
  uint64_t most_ranges;
};

static void count_callees(Dwarf_Die *entry, struct callees *callees) {
  Dwarf_Attribute origin;
  Dwarf_Die other;
  if (dwarf_attr(entry, DW_AT_call_origin, &origin) && dwarf_formref_die(&origin, &other)) {
    uint64_t count = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&other, next, &base, &start, &end)) > 0;)
      count++;
    callees->sites += count > 0;
    callees->most_ranges = max_u64(callees->most_ranges, count);
  }
  for (int status = dwarf_child(entry, &other); !status; status = dwarf_siblingof(&other, &other))
    count_callees(&other, callees);
}

static int print_callees(const char *path) {
  Dwarf *dwarf = dwarf_begin(open(path, O_RDONLY), DWARF_C_READ);
  struct callees callees = {0};
  Dwarf_Die root;
  for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
    count_callees(&root, &callees);
  printf("%" PRIu64 " %" PRIu64 "\n", callees.sites, callees.most_ranges);
  dwarf_end(dwarf);
  return !dwarf;
}

int main(int count, char **arguments) {
  if (count == 3 && !strcmp(arguments[1], "callees"))
    return print_callees(arguments[2]);
  struct image image;
  struct error error = {.text = "bad usage"};
  pair_vector pairs = {0};
  run_vector runs = {0};
  bool is_open = (count == 3 || count == 5) && image_open(arguments[2], &image, &error) &&
                 list_runs(&image, &image.arena, &runs, &error);
  if (is_open && !strcmp(arguments[1], "inlined"))
    print_inlined(&runs);
  else if (is_open)
    list_pairs(&image, &runs, &image.arena, &pairs);
  if (!is_open || (count == 5 && !compare_locations(pairs, arguments + 3, &error))) {
    fprintf(stderr, "compare: %s\n", error.text);
    return 1;
  }
  for (size_t i = 0; count == 3 && i < pairs.count; i++)
    printf("%#" PRIx64 " %#" PRIx64 "\n", pairs.items[i].new, pairs.items[i].old);
  image_close(&image);
  return 0;
}
