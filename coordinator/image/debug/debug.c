#include "coordinator/image/debug/debug.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/elf/symbols.h"
#include "common/unwind/frames.h"
#include "common/writer/reopen.h"
#include "common/writer/symbol_table.h"
#include "coordinator/image/debug/frames.h"
#include "coordinator/image/debug/mini.h"
#include "coordinator/image/debug/probes.h"
#include "coordinator/image/debug/sections.h"
#include "coordinator/image/debug/separate.h"
#include "coordinator/image/debug/update.h"

struct debug_job {
  const struct image_job *job;
  const struct address_map *map;
  const fragment_vector *fragments;
  struct section_table *output;
  struct translation translation; // Built on demand: only DWARF and probes need it.
  struct arena scratch;
  struct arena *arena; // The result's.
  struct image_result *result;
  struct error *error;
};

#define warn(debug, ...)                                                                           \
  vector_push((debug)->arena, &(debug)->result->warnings, arena_format((debug)->arena, __VA_ARGS__))

static bool translate(struct debug_job *debug, struct error *error) {
  if (debug->translation.map ||
      translation_build(debug->job->image, debug->map, &debug->scratch, &debug->translation, error))
    return true;
  debug->translation.map = NULL;
  return false;
}

static void update_probes(struct debug_job *debug, struct section_table *table) {
  const struct section *old = image_section_named(debug->job->image, PROBE_SECTION);
  struct bytes notes;
  struct error error;
  if (!old || !section_table_find(table, PROBE_SECTION))
    return;
  if (!(old->header.sh_flags & SHF_ALLOC) && translate(debug, &error) &&
      probes_rewrite(old->bytes, &debug->translation, &debug->scratch, &notes, &error))
    section_table_put(table, PROBE_SECTION, SHT_NOTE, notes);
  else if (table == debug->output)
    warn(debug, "its USDT probes do not cover the copies: %s",
         old->header.sh_flags & SHF_ALLOC ? "their notes are loaded, and cannot grow" : error.text);
}

static void update_frames(struct debug_job *debug, const struct image *source,
                          struct section_table *table) {
  struct error error;
  if (!debug_frames_update(source, debug->job->image, debug->map, debug->fragments, &debug->scratch,
                           table, &error))
    warn(debug, "backtraces may stop in copies, since %s cannot be extended to all: %s",
         DEBUG_FRAME_SECTION, error.text);
}

static bool update_dwarf(struct debug_job *debug, const struct image *source,
                         struct section_table *table) {
  struct dwarf_gaps gaps = {0};
  struct error error;
  if (!translate(debug, &error) ||
      !dwarf_update(source, &debug->translation, &debug->scratch, table, &gaps, &error)) {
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
  return true;
}

static void drop_symbols(struct section_table *table) {
  section_table_drop(table, ".symtab");
  section_table_drop(table, ".strtab");
}

// A .symtab that a stripped file was given hides its MiniDebugInfo from libdw, so it has to repeat
// that. It stays because it also hides .dynsym, with which gdb would stop at old entries as well.
static bool complete_added_symbols(struct debug_job *debug, const struct image *mini,
                                   struct error *error) {
  struct section_table *output = debug->output;
  if (image_section_of_type(debug->job->image, SHT_SYMTAB) ||
      !section_table_find(output, ".symtab"))
    return true;
  if (!mini_symbols_put(output, debug->job->image, mini, debug->map, ALL_EXPORTS, error))
    return false;
  if (section_table_find(output, ".symtab")->bytes.size +
          section_table_find(output, ".strtab")->bytes.size >
      LARGEST_ADDED_TABLE)
    drop_symbols(output);
  return true;
}

static bool fill_mini(struct debug_job *debug, const struct image *mini, int file,
                      struct error *error) {
  struct section_table table;
  if (!debug_file_begin(debug->output, debug->job, mini, file, &debug->scratch, &table, error) ||
      !mini_symbols_put(&table, debug->job->image, mini, debug->map, COPIED_EXPORTS, error))
    return false;
  if (has_dwarf(mini) && !update_dwarf(debug, mini, &table))
    return fail(error, "its DWARF cannot be updated");
  update_frames(debug, mini, &table);
  update_probes(debug, &table);
  return section_table_write(&table, file, error);
}

static bool write_mini(struct debug_job *debug, const struct image *mini, struct error *error) {
  int file = mini_file_create(error);
  if (file < 0)
    return false;
  bool written = fill_mini(debug, mini, file, error) && mini_store(file, debug->output, error);
  close(file);
  return written;
}

// The input's must not stay: debuggers would put breakpoints in code that no longer runs.
static void update_mini(struct debug_job *debug) {
  struct image mini;
  struct error error;
  bool updated = mini_open(debug->job->image, &mini, &error);
  if (updated) {
    updated = write_mini(debug, &mini, &error) && complete_added_symbols(debug, &mini, &error);
    image_close(&mini);
  }
  if (updated)
    return;
  section_table_drop(debug->output, MINI_SECTION);
  warn(debug, "its %s cannot be updated, and is dropped: %s", MINI_SECTION, error.text);
}

// Copies call each other directly, so a breakpoint on an export needs the name of its copy. A file
// with too many exports to repeat in a .symtab gets MiniDebugInfo, which leaves .dynsym in force.
static bool lacks_names(const struct debug_job *debug) {
  if (section_table_find(debug->output, ".symtab"))
    return false;
  struct arena scratch = {0};
  symbol_vector exports;
  struct error ignored;
  bool lacks = false;
  if (image_symbols(debug->job->image, SHT_DYNSYM, &scratch, &exports, &ignored))
    for (size_t i = 0; i < exports.count && !lacks; i++)
      lacks = exports.items[i].section != SHN_UNDEF &&
              function_starting_at(debug->map, exports.items[i].address);
  arena_release(&scratch);
  return lacks;
}

static bool write_separate(struct debug_job *debug, const struct image *source) {
  const struct image_job *job = debug->job;
  struct section_table table;
  struct error error;
  if (!debug_file_begin(debug->output, job, source, job->debug_output, &debug->scratch, &table,
                        debug->error))
    return false;
  if (!symbol_table_rewrite(&table, source, debug->map, &error)) {
    warn(debug, "its debug file is not used: %s", error.text);
    return true;
  }
  if (has_dwarf(source) && !update_dwarf(debug, source, &table))
    return true;
  update_frames(debug, source, &table);
  update_probes(debug, &table);
  debug->result->wrote_debug_output = true;
  // valgrind reads the debug file's symbols only if the image has no table, however small.
  if (image_section_of_type(source, SHT_SYMTAB) && !image_section_of_type(job->image, SHT_SYMTAB))
    drop_symbols(debug->output);
  return section_table_write(&table, job->debug_output, debug->error) &&
         (!image_section_named(job->image, DEBUG_LINK_SECTION) ||
          debug_link_add(debug->output, debug->result->build_id, job->debug_output, debug->error));
}

static bool update_all(struct debug_job *debug, const struct image *separate) {
  const struct image *image = debug->job->image;
  section_table_detach(debug->output);
  update_probes(debug, debug->output);
  if (has_dwarf(image))
    update_dwarf(debug, image, debug->output);
  update_frames(debug, image, debug->output);
  if (has_mini(image))
    update_mini(debug);
  else if (!separate && lacks_names(debug) && !write_mini(debug, &(struct image){0}, debug->error))
    return false;
  return (!separate || write_separate(debug, separate)) &&
         section_table_write(debug->output, debug->job->output, debug->error);
}

// An output made as if there were no debug file would replace a better one.
static bool accept_absence(const struct error *objection, struct error *error) {
  if (is_mishap(objection->cause))
    *error = *objection;
  return !is_mishap(objection->cause);
}

static bool update_output(const struct image *output, const struct image_job *job,
                          const struct address_map *map, const fragment_vector *fragments,
                          struct arena *arena, struct image_result *result, struct error *error) {
  struct debug_job debug = {.job = job,
                            .map = map,
                            .fragments = fragments,
                            .arena = arena,
                            .result = result,
                            .error = error};
  const struct image *image = job->image;
  struct section_table table = section_table_reopen(image, output, &debug.scratch);
  debug.output = &table;
  struct image separate;
  struct error objection = {0};
  bool has_separate = job->debug_output >= 0 && !has_dwarf(image) &&
                      debug_file_open(job, &debug.scratch, &separate, &objection);
  if (!has_separate && !accept_absence(&objection, error)) {
    arena_release(&debug.scratch);
    return false;
  }
  if (!has_separate && *objection.text)
    warn(&debug, "%s", objection.text);
  if (image_section_named(image, ".stab"))
    warn(&debug, "its stabs describe the old code only");
  bool has_work = has_separate || has_dwarf(image) || has_mini(image) ||
                  dwarf_section_named(image, DEBUG_FRAME_SECTION) ||
                  image_section_named(image, PROBE_SECTION) || lacks_names(&debug);
  bool written = !has_work || update_all(&debug, has_separate ? &separate : NULL);
  if (has_separate)
    image_close(&separate);
  arena_release(&debug.scratch);
  return written;
}

bool debug_update(const struct image_job *job, const struct address_map *map,
                  const fragment_vector *fragments, struct arena *arena,
                  struct image_result *result, struct error *error) {
  struct image output;
  if (!image_open(job->output_path, &output, error))
    return fail_within(error, "the output");
  bool updated = update_output(&output, job, map, fragments, arena, result, error);
  image_close(&output);
  return updated;
}

static enum debug_detail detail_in(const struct image *image) {
  if (has_dwarf(image))
    return DETAIL_LINES;
  return image_section_of_type(image, SHT_SYMTAB) ? DETAIL_FUNCTIONS : DETAIL_NONE;
}

static enum debug_detail detail_of(const struct image_job *job, struct error *objection) {
  enum debug_detail detail = detail_in(job->image);
  struct arena arena = {0};
  struct image separate;
  if (detail < DETAIL_LINES && debug_file_open(job, &arena, &separate, objection)) {
    detail = (enum debug_detail)max_u64(detail, detail_in(&separate));
    image_close(&separate);
  }
  struct image mini;
  struct error ignored;
  if (detail < DETAIL_LINES && has_mini(job->image) && mini_open(job->image, &mini, &ignored)) {
    detail = (enum debug_detail)max_u64(detail, detail_in(&mini));
    image_close(&mini);
  }
  arena_release(&arena);
  return detail;
}

bool debug_detail_of(const struct image_job *job, enum debug_detail *detail, struct error *error) {
  struct error objection = {0};
  *detail = detail_of(job, &objection);
  return accept_absence(&objection, error);
}

bool debug_file_digest(const struct image_job *job, struct digest *digest, struct error *error) {
  struct arena arena = {0};
  struct image separate;
  struct error objection = {0};
  bool done;
  *digest = (struct digest){0};
  if (!has_dwarf(job->image) && debug_file_open(job, &arena, &separate, &objection)) {
    done = file_digest(separate.file.descriptor, digest, error) ||
           fail_within(error, "its debug file");
    image_close(&separate);
  } else {
    done = accept_absence(&objection, error);
    if (*objection.text)
      *digest = digest_of(text_bytes(objection.text));
  }
  arena_release(&arena);
  return done;
}
