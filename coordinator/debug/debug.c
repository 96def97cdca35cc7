#include "coordinator/debug/debug.h"

#include <inttypes.h>

#include "common/unwind/frames.h"
#include "coordinator/container/symbol_table.h"
#include "coordinator/debug/probes.h"
#include "coordinator/debug/sections.h"
#include "coordinator/debug/separate.h"
#include "coordinator/debug/update.h"

struct debug_job {
  const struct image_job *job;
  struct section_table *output;
  struct translation translation;
  struct arena scratch;
  struct arena *arena; // The result's.
  struct image_result *result;
  struct error *error;
};

#define warn(debug, ...)                                                                           \
  vector_push((debug)->arena, &(debug)->result->warnings, arena_format((debug)->arena, __VA_ARGS__))

static void update_probes(struct debug_job *debug, struct section_table *table) {
  const struct section *old = image_section_named(debug->job->image, PROBE_SECTION);
  struct bytes notes;
  struct error error;
  if (!old || !section_table_find(table, PROBE_SECTION))
    return;
  if (!(old->header.sh_flags & SHF_ALLOC) &&
      probes_rewrite(old->bytes, &debug->translation, &debug->scratch, &notes, &error))
    section_table_put(table, PROBE_SECTION, SHT_NOTE, notes);
  else if (table == debug->output)
    warn(debug, "its USDT probes do not cover the copies: %s",
         old->header.sh_flags & SHF_ALLOC ? "their notes are loaded, and cannot grow" : error.text);
}

// Copies get unwind records only from .eh_frame.
static void check_frames(struct debug_job *debug, const struct image *source) {
  struct frames frames;
  struct error ignored;
  if (!image_section_named(source, ".debug_frame") ||
      !frames_read(debug->job->image, &debug->scratch, &frames, &ignored))
    return;
  uint64_t count = 0;
  vector_each (function, &debug->translation.map->functions) {
    count += !frames_find(&frames, function->original);
  }
  if (count)
    warn(debug,
         "backtraces may stop in %" PRIu64 " copied functions that only .debug_frame describes; "
         "compile them with -fasynchronous-unwind-tables",
         count);
}

static bool update_dwarf(struct debug_job *debug, const struct image *source,
                         struct section_table *table) {
  struct dwarf_gaps gaps = {0};
  struct error error;
  if (!dwarf_update(source, &debug->translation, &debug->scratch, table, &gaps, &error)) {
    warn(debug, "its debug information cannot be updated, so the copies have none: %s", error.text);
    return false;
  }
  if (gaps.split_units)
    warn(debug,
         "the copies from %" PRIu64 " units have lines but no variables or inlined calls, "
         "since split DWARF (.dwo, .dwp) is not updated",
         gaps.split_units);
  if (gaps.entries)
    warn(debug, "%" PRIu64 " DWARF entries have no room for the ranges of their copies",
         gaps.entries);
  check_frames(debug, source);
  return true;
}

static bool write_separate(struct debug_job *debug, const struct image *source) {
  const struct image_job *job = debug->job;
  struct section_table table;
  struct error error;
  if (!debug_file_begin(debug->output, job, source, &debug->scratch, &table, debug->error))
    return false;
  if (!symbol_table_rewrite(&table, source, debug->translation.map, &error)) {
    warn(debug, "its debug file is not used: %s", error.text);
    return true;
  }
  if (has_dwarf(source) && !update_dwarf(debug, source, &table))
    return true;
  update_probes(debug, &table);
  debug->result->wrote_debug_output = true;
  // valgrind reads the debug file's symbols only if the image has no table, however small.
  if (image_section_of_type(source, SHT_SYMTAB) && !image_section_of_type(job->image, SHT_SYMTAB)) {
    section_table_drop(debug->output, ".symtab");
    section_table_drop(debug->output, ".strtab");
  }
  return section_table_write(&table, job->debug_output, debug->error) &&
         (!image_section_named(job->image, DEBUG_LINK_SECTION) ||
          debug_link_add(debug->output, debug->result->build_id, job->debug_output, debug->error));
}

static bool update_all(struct debug_job *debug, const struct address_map *map,
                       const struct image *separate) {
  const struct image *image = debug->job->image;
  if (!translation_build(image, map, &debug->scratch, &debug->translation, debug->error))
    return false;
  update_probes(debug, debug->output);
  if (has_dwarf(image))
    update_dwarf(debug, image, debug->output);
  return (!separate || write_separate(debug, separate)) &&
         section_table_write(debug->output, debug->job->output, debug->error);
}

bool debug_update(const struct image_job *job, struct container *container,
                  const struct address_map *map, struct arena *arena, struct image_result *result,
                  struct error *error) {
  struct debug_job debug = {.job = job,
                            .output = container_sections(container),
                            .arena = arena,
                            .result = result,
                            .error = error};
  const struct image *image = job->image;
  struct image separate;
  const char *objection = NULL;
  bool has_separate = job->debug_output >= 0 && !has_dwarf(image) &&
                      debug_file_open(job, &debug.scratch, &separate, &objection);
  if (!has_separate && objection)
    warn(&debug, "%s", objection);
  if (image_section_named(image, ".stab"))
    warn(&debug, "its stabs describe the old code only");
  bool has_work = has_separate || has_dwarf(image) || image_section_named(image, PROBE_SECTION);
  bool written = !has_work || update_all(&debug, map, has_separate ? &separate : NULL);
  if (has_separate)
    image_close(&separate);
  arena_release(&debug.scratch);
  return written;
}

enum detail {
  DETAIL_NONE,
  DETAIL_FUNCTIONS,
  DETAIL_LINES,
};

static enum detail detail_in(const struct image *image) {
  if (has_dwarf(image))
    return DETAIL_LINES;
  return image_section_of_type(image, SHT_SYMTAB) ? DETAIL_FUNCTIONS : DETAIL_NONE;
}

// What a debugger can set breakpoints on.
static enum detail detail_of(const struct image_job *job) {
  enum detail detail = detail_in(job->image);
  struct arena arena = {0};
  struct image separate;
  const char *objection;
  if (detail < DETAIL_LINES && debug_file_open(job, &arena, &separate, &objection)) {
    detail = (enum detail)max_u64(detail, detail_in(&separate));
    image_close(&separate);
  }
  arena_release(&arena);
  return detail;
}

struct options debug_options(const struct image_job *job) {
  // docs/debugging.md says what each would cost.
  static const struct {
    enum option_switch pass;
    enum detail hinders;
  } hindrances[] = {
      {SWITCH_INLINE_CALLS, DETAIL_FUNCTIONS}, {SWITCH_LEAVE_COLD_CODE, DETAIL_LINES},
      {SWITCH_DUPLICATE_TAILS, DETAIL_LINES},  {SWITCH_THREAD_JUMPS, DETAIL_LINES},
      {SWITCH_PROMOTE_CASES, DETAIL_LINES},    {SWITCH_REMOVE_NOPS, DETAIL_LINES},
  };
  struct options options = job->options;
  if (!switch_on(&options, SWITCH_KEEP_BREAKPOINTS))
    return options;
  enum detail detail = detail_of(job);
  for (size_t i = 0; i < COUNT_OF(hindrances); i++)
    if (detail >= hindrances[i].hinders)
      set_switch(&options, hindrances[i].pass, false);
  return options;
}

struct digest debug_file_digest(const struct image_job *job) {
  struct arena arena = {0};
  struct digest digest = {0};
  struct image separate;
  const char *objection = NULL;
  struct error ignored;
  if (!has_dwarf(job->image) && debug_file_open(job, &arena, &separate, &objection)) {
    file_digest(separate.file.descriptor, &digest, &ignored);
    image_close(&separate);
  } else if (objection) {
    digest.low = hash_of(objection, strlen(objection), 0);
  }
  arena_release(&arena);
  return digest;
}
