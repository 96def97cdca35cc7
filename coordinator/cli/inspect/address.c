// `bfarm inspect --address`: from an address of a crash or a sample back to the original.
#include <inttypes.h>

#include "common/elf/debug_data.h"
#include "common/model/listing.h"
#include "coordinator/cli/inspect/print.h"

#define SEPARATORS ", \t\r\n"

struct place {
  uint64_t address; // In the file.
  uint64_t original;
  const char *section;
  const char *symbol; // Of `original`, like the next two.
  const char *line;
  const struct mapped_function *function; // If it was moved.
  bool is_copy;
  enum piece piece; // In a copy, like `kind`.
  enum run_kind kind;
  uint64_t inlined_at;              // The original call that this code replaces, or zero.
  const char *caller;               // Where that is, in words.
  const struct mapped_patch *patch; // In old code.
};

static void locate_in_map(const struct subject *file, struct place *place) {
  struct run run;
  place->is_copy = map_index_find(file->index, place->address, &place->function, &run);
  if (!place->is_copy) {
    place->function = subject_moved_function(file, place->address);
    place->patch = subject_patch_in(file, place->address, 1);
    return;
  }
  const struct mapped_piece *hot = &place->function->pieces[PIECE_HOT];
  place->piece = place->address - hot->address < hot->size ? PIECE_HOT : PIECE_COLD;
  place->kind = run.kind;
  place->inlined_at = run.inlined_at;
  place->original = run_original(&run, place->address);
}

// The counting runtime, cloned tables and new unwind data have no counterpart in the original.
static bool is_added(const struct place *place) {
  static const char prefix[] = ".bfarm.";
  return !place->is_copy && place->section && !strncmp(place->section, prefix, strlen(prefix)) &&
         !strstr(place->section, ".old.");
}

static const char *in_words(uint64_t address, const char *symbol, const char *line,
                            struct arena *arena) {
  return arena_format(arena, "%#" PRIx64 "%s%s%s%s", address, symbol ? " in " : "",
                      symbol ? symbol : "", line ? " at " : "", line ? line : "");
}

// Lines are a convenience, so DWARF that crashes a worker just gives none.
static const char *line_at(struct inspection *inspection, uint64_t address) {
  const struct subject *subject = naming_subject(inspection);
  const struct debug_file *debug = &subject->debug;
  const struct line_request request = {debug->path ? debug->path : subject->name.path, address};
  struct line_reply reply;
  const struct exchange exchange = {&inspection->arena, &line_request_type, &request,
                                    &line_reply_type, &reply};
  return has_dwarf(debug->path ? &debug->image : &subject->image) &&
                 pool_ask(inspection->workers, TASK_LINE, exchange, NULL, &inspection->error)
             ? reply.line
             : NULL;
}

static bool locate(struct inspection *inspection, const char *text, uint64_t base,
                   struct place *place) {
  struct arena *arena = &inspection->arena;
  const struct subject *file = inspection->file;
  if (!subject_find(file, text, arena, &place->address, &inspection->error))
    return false;
  if (place->address >= base && file->image.position_independent)
    place->address -= base;
  if (!image_load_at(&file->image, place->address))
    return fail(&inspection->error, "%s is outside %s%s", text, file->path,
                file->image.position_independent && !base
                    ? "; for an address in a process, give --base, where the file was loaded"
                    : "");
  const struct section *section = image_section_at(&file->image, place->address);
  place->section = section ? section->name : NULL;
  place->original = place->address;
  if (file->is_output)
    locate_in_map(file, place);
  if (!is_added(place)) {
    place->symbol = subject_symbol_at(naming_subject(inspection), place->original, arena);
    place->line = line_at(inspection, place->original);
  }
  if (place->inlined_at)
    place->caller = in_words(
        place->inlined_at, subject_symbol_at(naming_subject(inspection), place->inlined_at, arena),
        line_at(inspection, place->inlined_at), arena);
  return true;
}

static json_t *place_to_json(const struct place *place) {
  const char *where = place->is_copy ? piece_name(place->piece) : "original";
  return json_pack("{s:o, s:s, s:o*, s:o*, s:o*, s:o*, s:o*, s:s*, s:s*, s:o*}", "address",
                   json_address(place->address), "where", is_added(place) ? "added" : where,
                   "section", json_from_text(place->section), "original",
                   is_added(place) ? NULL : json_address(place->original), "function",
                   place->function ? json_address(place->function->original) : NULL, "symbol",
                   json_from_text(place->symbol), "line", json_from_text(place->line), "kind",
                   place->is_copy ? run_kind_infos[place->kind].key : NULL, "patch",
                   place->patch ? patch_kind_words(place->patch->kind)->key : NULL, "inlined_at",
                   place->inlined_at ? json_address(place->inlined_at) : NULL);
}

static const char *describe_place(const struct subject *file, const struct place *place,
                                  struct arena *arena) {
  if (!file->is_output)
    return "bfarm did not write this file, so its addresses are the original ones";
  if (place->is_copy)
    return arena_format(arena, "%s, in the %s part of the copy of the function at %#" PRIx64,
                        run_kind_infos[place->kind].note, piece_name(place->piece),
                        place->function->original);
  if (place->patch)
    return arena_format(arena, "in the original's place, %s",
                        patch_kind_words(place->patch->kind)->note);
  return place->function ? "old code of a function that was moved"
                         : "not moved: the same address as in the original";
}

static void print_place(struct inspection *inspection, const struct place *place) {
  struct arena *arena = &inspection->arena;
  if (is_added(place)) {
    print_line(inspection, TINT_HEADING, "%#" PRIx64 " has no original", place->address);
    print_line(inspection, TINT_NONE, "  in %s, which bfarm added", place->section);
    return;
  }
  print_line(inspection, TINT_HEADING, "%#" PRIx64 " -> %s", place->address,
             in_words(place->original, place->symbol, place->line, arena));
  if (place->caller)
    print_line(inspection, TINT_NONE, "  inlined for the call at %s", place->caller);
  print_line(inspection, TINT_NONE, "  %s", describe_place(inspection->file, place, arena));
}

bool inspect_addresses(struct inspection *inspection, const char *places, uint64_t base) {
  VECTOR(struct place) found = {0};
  char *rest = arena_text(&inspection->arena, places);
  for (const char *text; (text = strsep(&rest, SEPARATORS));) {
    if (!*text)
      continue;
    vector_push(&inspection->arena, &found, {0});
    if (!locate(inspection, text, base, vector_last(&found)))
      return false;
  }
  if (!found.count)
    return fail(&inspection->error, "--address names no address");
  if (inspection->format != INSPECT_JSON) {
    vector_each (place, &found)
      print_place(inspection, place);
    return true;
  }
  json_t *list = json_array();
  vector_each (place, &found)
    json_array_append_new(list, place_to_json(place));
  print_json(inspection, json_pack("{s:o}", "addresses", list));
  return true;
}
