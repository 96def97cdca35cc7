// `bfarm inspect FILE`: what the file is, and how it was or would be rewritten.
#include <inttypes.h>

#include "common/elf/debug_data.h"
#include "common/elf/machine.h"
#include "coordinator/cli/inspect/print.h"
#include "coordinator/image/variant.h"

enum {
  HOTTEST_SHOWN = 10,
  SKIP_EXAMPLES = 3,
};

static const char *type_of(const struct image *image) {
  uint64_t flags = 0;
  image_dynamic_value(image, DT_FLAGS_1, &flags);
  bool has_loader = image_segment_of_type(image, PT_INTERP);
  if (image->debug_only)
    return "debug file";
  if (!image->position_independent)
    return has_loader ? "program" : "static program";
  if (flags & DF_1_PIE || (has_loader && !image_has_tag(image, DT_SONAME)))
    return has_loader ? "position-independent program" : "static position-independent program";
  return "shared library";
}

static const char *architecture_of(const struct image *image, struct arena *arena) {
  const struct machine *machine = machine_for(image->header.e_machine);
  return machine ? machine->name : arena_format(arena, "machine %u", image->header.e_machine);
}

static const char *debug_information_of(const struct subject *file) {
  if (has_dwarf(&file->image))
    return "present";
  return file->debug.path ? "separate" : "none";
}

static const char *id_text(struct bytes id, struct arena *arena) {
  return id.size ? bytes_to_hex(arena, id) : NULL;
}

// What an output's address map adds up to.
struct map_totals {
  uint64_t original_bytes;
  uint64_t piece_bytes[CODE_PIECES];
  uint64_t split_functions;
  uint64_t cloned_tables;
  uint64_t patches[PATCH_KIND_COUNT];
};

static bool add_up_map(const struct address_map *map, struct arena *arena,
                       struct map_totals *totals, struct error *error) {
  vector_each (function, &map->functions) {
    clone_vector clones = {0};
    if (!clones_decode(function->clones, arena, &clones, error))
      return false;
    totals->cloned_tables += clones.count;
    totals->original_bytes += function->original_size;
    totals->split_functions +=
        function->pieces[PIECE_HOT].size && function->pieces[PIECE_COLD].size;
    for (enum piece piece = 0; piece < CODE_PIECES; piece++)
      totals->piece_bytes[piece] += function->pieces[piece].size;
  }
  vector_each (patch, &map->patches)
    if (patch->kind < PATCH_KIND_COUNT)
      totals->patches[patch->kind]++;
  return true;
}

static json_t *output_to_json(const struct address_map *map, const struct map_totals *totals,
                              struct arena *arena) {
  json_t *patches = json_object();
  for (enum patch_kind kind = 0; kind < PATCH_KIND_COUNT; kind++)
    json_object_set_new(patches, patch_kind_words(kind)->key, json_count(totals->patches[kind]));
  return json_pack(
      "{s:s, s:s*, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "mode", mode_infos[map->mode].name,
      "original_build_id", id_text(map->original_build_id, arena), "functions",
      json_count(map->functions.count), "split_functions", json_count(totals->split_functions),
      "rewritten_bytes", json_count(totals->original_bytes), "hot_bytes",
      json_count(totals->piece_bytes[PIECE_HOT]), "cold_bytes",
      json_count(totals->piece_bytes[PIECE_COLD]), "cloned_tables",
      json_count(totals->cloned_tables), "patches", patches);
}

static void print_output(struct inspection *inspection, const struct map_totals *totals) {
  struct arena *arena = &inspection->arena;
  const struct address_map *map = &inspection->file->map;
  const char *id = id_text(map->original_build_id, arena);
  print_line(inspection, TINT_HEADING, "%s", mode_infos[map->mode].verdict);
  print_fact(inspection, "Original build-id", "%s", id ? id : "none");
  print_fact(inspection, "Functions", "%s moved, %s of them split",
             grouped(arena, map->functions.count), grouped(arena, totals->split_functions));
  print_fact(inspection, "Their code", "%s bytes before; %s hot and %s cold after",
             grouped(arena, totals->original_bytes), grouped(arena, totals->piece_bytes[PIECE_HOT]),
             grouped(arena, totals->piece_bytes[PIECE_COLD]));
  print_fact(inspection, "Jump tables", "%s cloned", grouped(arena, totals->cloned_tables));
  print_fact(inspection, "Aimed at copies", "entries: %s, pointers: %s, instructions: %s",
             grouped(arena, totals->patches[PATCH_ENTRY]),
             grouped(arena, totals->patches[PATCH_POINTER]),
             grouped(arena, totals->patches[PATCH_ADDRESS] + totals->patches[PATCH_CALL]));
}

static const char *label_of(struct inspection *inspection, uint64_t address) {
  const char *name = subject_symbol_at(inspection->file, address, &inspection->arena);
  return name ? name : arena_format(&inspection->arena, "%#" PRIx64, address);
}

static void print_skips(struct inspection *inspection, enum skip_reason reason) {
  struct arena *arena = &inspection->arena;
  const struct image_result *rehearsal = &inspection->rehearsal;
  VECTOR(struct skipped_function) skips = {0};
  uint64_t weight = 0;
  vector_each (skip, &rehearsal->skipped)
    if (skip->reason == reason) {
      vector_push(arena, &skips, {skip->address, ~skip->weight, reason}); // The heaviest first.
      weight = add_saturating(weight, skip->weight);
    }
  if (!skips.count)
    return;
  vector_sort_by(&skips, weight);
  const char *examples = label_of(inspection, skips.items[0].address);
  for (size_t i = 1; i < min_u64(skips.count, SKIP_EXAMPLES); i++)
    examples =
        arena_format(arena, "%s, %s", examples, label_of(inspection, skips.items[i].address));
  print_line(inspection, TINT_NONE, "  %7s  %s: %s", grouped(arena, skips.count),
             skip_infos[reason].name, skip_infos[reason].explanation);
  print_line(inspection, TINT_FAINT, "           %s%s%s", examples,
             skips.count > SKIP_EXAMPLES ? ", ..." : "",
             weight ? arena_format(arena, " (%s of the profile)",
                                   share_of(arena, weight, rehearsal->figures.profile_weight))
                    : "");
}

struct hot_function {
  uint64_t lightness; // Sorts the heaviest first.
  uint64_t address;
};
typedef VECTOR(struct hot_function) hot_function_vector;

static hot_function_vector hottest_functions(struct inspection *inspection) {
  hot_function_vector functions = {0};
  if (!inspection->has_profile || !inspection->output)
    return functions;
  vector_each (function, &inspection->output->map.functions) {
    struct counts counts = counts_slice(&inspection->profile.counts, function->original,
                                        function->original + function->original_size);
    if (counts_weight(&counts))
      vector_push(&inspection->arena, &functions, {~counts_weight(&counts), function->original});
  }
  vector_sort(&functions);
  functions.count = min_u64(functions.count, HOTTEST_SHOWN);
  return functions;
}

static void print_change(struct inspection *inspection, const char *label, uint64_t before,
                         uint64_t after, const char *remark) {
  if (before)
    print_fact(inspection, label, "%s -> %s (%+.1f%%%s)", grouped(&inspection->arena, before),
               grouped(&inspection->arena, after), 100 * ((double)after / (double)before - 1),
               remark);
}

static void print_estimates(struct inspection *inspection) {
  struct arena *arena = &inspection->arena;
  const struct image_figures *figures = &inspection->rehearsal.figures;
  const struct image_profile *profile = &inspection->profile;
  print_fact(inspection, "Profile", "%s%s; %s of it matched; %s functions ran", profile->kind,
             profile->stale ? ", from another build" : "",
             share_of(arena, profile->matched, SHARE_SCALE),
             grouped(arena, figures->profiled_functions));
  print_change(inspection, "Taken branches", figures->flow.taken_branches_before,
               figures->flow.taken_branches_after, ", estimated");
  print_change(inspection, "Hot pages", figures->hot_pages_before, figures->hot_pages_after,
               ", estimated");
  print_fact(inspection, "Left in old text", "%s of the profile (estimated)",
             share_of(arena, figures->profile_weight - figures->rewritten_weight,
                      figures->profile_weight));
  print_change(inspection, "Size in bytes", figures->size_before, figures->size_after, "");
  print_line(inspection, TINT_HEADING, "Hottest functions");
  hot_function_vector hottest = hottest_functions(inspection);
  vector_each (function, &hottest)
    print_line(inspection, TINT_NONE, "  %7s  %s",
               share_of(arena, ~function->lightness, figures->profile_weight),
               label_of(inspection, function->address));
}

static void print_rehearsal(struct inspection *inspection) {
  struct arena *arena = &inspection->arena;
  const struct image_result *rehearsal = &inspection->rehearsal;
  if (rehearsal->status == STATUS_REWRITTEN) {
    print_line(inspection, TINT_HEADING, "It is not optimized, and can be, %s.",
               inspection->has_profile ? "with this profile" : "given a profile");
    print_fact(inspection, "Functions", "%s of %s %s be moved, %s of the code",
               grouped(arena, rehearsal->rewritten.count),
               grouped(arena, rehearsal->function_count), inspection->has_profile ? "would" : "can",
               share_of(arena, rehearsal->figures.rewritten_bytes, rehearsal->figures.code_bytes));
    if (inspection->has_profile)
      print_estimates(inspection);
  } else {
    print_line(inspection, TINT_HEADING, "bfarm would %s: %s.",
               rehearsal->status == STATUS_REFUSED ? "refuse it" : "leave it unchanged",
               rehearsal->reason);
  }
  if (rehearsal->skipped.count)
    print_line(inspection, TINT_HEADING, "Skipped functions, which would run as they are");
  for (enum skip_reason reason = SKIP_NONE + 1; reason < SKIP_REASON_COUNT; reason++)
    print_skips(inspection, reason);
}

// In the form of an image in a report.
static json_t *rehearsal_to_json(struct inspection *inspection) {
  text_vector names = {0};
  vector_each (skip, &inspection->rehearsal.skipped)
    vector_push(&inspection->arena, &names,
                subject_symbol_at(inspection->file, skip->address, &inspection->arena));
  const struct outcome outcome = {
      .path = inspection->file->path,
      .status = inspection->rehearsal.status,
      .reason = inspection->rehearsal.reason,
      .code = inspection->rehearsal.code,
      .result = &inspection->rehearsal,
      .skip_names = names.items,
      .warnings = inspection->rehearsal.warnings,
      .profile = summarize_profile(&inspection->profile),
  };
  return outcome_to_json(&outcome);
}

static void print_identity(struct inspection *inspection) {
  struct arena *arena = &inspection->arena;
  const struct subject *file = inspection->file;
  const struct image *image = &file->image;
  const char *id = id_text(image->build_id, arena);
  print_line(inspection, TINT_HEADING, "%s", file->path);
  print_fact(inspection, "File", "%s %s, %s bytes", architecture_of(image, arena), type_of(image),
             grouped(arena, image->file.bytes.size));
  print_fact(inspection, "Build-id", "%s", id ? id : "none");
  print_fact(inspection, "Symbols", "%s",
             image_section_of_type(image, SHT_SYMTAB) ? "present" : "stripped");
  print_fact(inspection, "Debug information", "%s", debug_information_of(file));
}

json_t *overview_to_json(struct inspection *inspection) {
  struct arena *arena = &inspection->arena;
  const struct subject *file = inspection->file;
  const struct image *image = &file->image;
  struct map_totals totals = {0};
  if (file->is_output && !add_up_map(&file->map, arena, &totals, &inspection->error))
    return NULL;
  return json_pack(
      "{s:s, s:s, s:o, s:s*, s:b, s:s, s:b, s:o}", "architecture", architecture_of(image, arena),
      "type", type_of(image), "size", json_count(image->file.bytes.size), "build_id",
      id_text(image->build_id, arena), "stripped", !image_section_of_type(image, SHT_SYMTAB),
      "debug_information", debug_information_of(file), "rewritten", file->is_output,
      file->is_output ? "output" : "trial",
      file->is_output ? output_to_json(&file->map, &totals, arena) : rehearsal_to_json(inspection));
}

bool inspect_overview(struct inspection *inspection) {
  const struct subject *file = inspection->file;
  if (!file->is_output && !try_rewriting(inspection))
    return false;
  if (inspection->format == INSPECT_JSON) {
    json_t *members = overview_to_json(inspection);
    if (members)
      print_json(inspection, members);
    return members != NULL;
  }
  struct map_totals totals = {0};
  if (file->is_output && !add_up_map(&file->map, &inspection->arena, &totals, &inspection->error))
    return false;
  print_identity(inspection);
  if (file->is_output)
    print_output(inspection, &totals);
  else
    print_rehearsal(inspection);
  return true;
}
