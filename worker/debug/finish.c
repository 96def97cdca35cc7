#include "worker/debug/finish.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/unwind/frames.h"
#include "common/writer/section_table.h"
#include "common/writer/symbol_table.h"
#include "worker/debug/debug_file.h"
#include "worker/debug/frames.h"
#include "worker/debug/mini.h"
#include "worker/debug/probes.h"
#include "worker/debug/products.h"

struct debug_job {
  const struct finish_job *job;
  const struct address_map *map;
  struct section_table *output;
  struct translation translation; // Built on demand: only DWARF and probes need it.
  struct arena scratch;
  struct arena *arena; // The reply's.
  struct debug_reply *reply;
  struct buffer warnings;
  struct error *error;
};

#define warn(debug, ...)                                                                           \
  buffer_text(&(debug)->warnings, arena_format(&(debug)->scratch, __VA_ARGS__))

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
  if (!debug_frames_update(source, debug->job->image, debug->map, &debug->job->request->frames,
                           &debug->scratch, table, &error))
    warn(debug, "backtraces may stop in copies, since %s cannot be extended to all: %s",
         DEBUG_FRAME_SECTION, error.text);
}

// The earlier steps never take on the DWARF of MiniDebugInfo.
static bool make_dwarf(struct debug_job *debug, const struct image *source, struct new_dwarf *dwarf,
                       struct error *error) {
  const struct finish_job *job = debug->job;
  bool is_mini = source != job->image && source != job->separate;
  if (!is_mini && job->request->trouble)
    return fail(error, "%s", job->request->trouble);
  if (is_mini || !job->dwarf)
    return translate(debug, error) &&
           dwarf_update(source, &debug->translation, &debug->scratch, dwarf, error);
  *dwarf = *job->dwarf;
  return true;
}

static bool update_dwarf(struct debug_job *debug, const struct image *source,
                         struct section_table *table) {
  struct new_dwarf dwarf;
  struct error error;
  if (!make_dwarf(debug, source, &dwarf, &error)) {
    warn(debug, "its debug information cannot be updated, so the copies have none: %s", error.text);
    return false;
  }
  struct dwarf_gaps gaps = new_dwarf_put(&dwarf, table);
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
  if (!debug_file_begin(debug->output, mini, file, &table, error) ||
      !mini_symbols_put(&table, debug->job->image, mini, debug->map, COPIED_EXPORTS, error))
    return false;
  if (has_dwarf(mini) && !update_dwarf(debug, mini, &table))
    return fail(error, "its DWARF cannot be updated");
  update_frames(debug, mini, &table);
  update_probes(debug, &table);
  return section_table_write(&table, file, error);
}

static bool write_mini(struct debug_job *debug, const struct image *mini, struct error *error) {
  int file = memory_file_create(error);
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

static bool write_table(struct debug_job *debug, const struct section_table *table,
                        struct product file, uint64_t start, struct file_ending *ending) {
  return section_table_write(table, file.descriptor, debug->error) &&
         product_describe(file, start, debug->arena, ending, debug->error);
}

static bool fill_separate(struct debug_job *debug, struct product file) {
  const struct finish_job *job = debug->job;
  const struct image *source = job->separate;
  struct section_table table;
  struct error error;
  if (!debug_file_begin(debug->output, source, file.descriptor, &table, debug->error))
    return false;
  if (!symbol_table_rewrite(&table, source, debug->map, &error)) {
    warn(debug, "its debug file is not used: %s", error.text);
    return true;
  }
  if (has_dwarf(source) && !update_dwarf(debug, source, &table))
    return true;
  update_frames(debug, source, &table);
  update_probes(debug, &table);
  // valgrind reads the debug file's symbols only if the image has no table, however small.
  if (image_section_of_type(source, SHT_SYMTAB) && !image_section_of_type(job->image, SHT_SYMTAB))
    drop_symbols(debug->output);
  return write_table(debug, &table, file, 0, &debug->reply->debug_file) &&
         (!image_section_named(job->image, DEBUG_LINK_SECTION) ||
          debug_link_add(debug->output, job->request->link_name, file.descriptor, debug->error));
}

static bool fill_output(struct debug_job *debug, struct product file) {
  return write_table(debug, debug->output, file, debug->output->unloaded_offset,
                     &debug->reply->output);
}

static bool make_file(struct debug_job *debug, bool (*fill)(struct debug_job *, struct product)) {
  struct product file = product_create(debug->job->request->folder, debug->arena, debug->error);
  return product_close(file, file.descriptor >= 0 && fill(debug, file), debug->error);
}

static bool update_all(struct debug_job *debug) {
  const struct finish_job *job = debug->job;
  update_probes(debug, debug->output);
  if (has_dwarf(job->image))
    update_dwarf(debug, job->image, debug->output);
  update_frames(debug, job->image, debug->output);
  if (has_mini(job->image))
    update_mini(debug);
  else if (job->request->lacks_names && !write_mini(debug, &(struct image){0}, debug->error))
    return false;
  return (!job->separate || make_file(debug, fill_separate)) && make_file(debug, fill_output);
}

bool debug_finish(const struct finish_job *job, struct arena *arena, struct debug_reply *reply,
                  struct error *error) {
  struct debug_job debug = {.job = job,
                            .map = job->map,
                            .arena = arena,
                            .reply = reply,
                            .warnings.arena = arena,
                            .error = error};
  struct section_table output = section_table_reopen(job->image, job->output, &debug.scratch);
  debug.output = &output;
  bool written = update_all(&debug);
  reply->warnings = buffer_bytes(&debug.warnings);
  arena_release(&debug.scratch);
  return written;
}
