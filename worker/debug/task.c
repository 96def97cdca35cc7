#include "worker/debug/task.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "common/unwind/frames.h"
#include "common/writer/section_table.h"
#include "common/writer/symbol_table.h"
#include "worker/debug/debug_file.h"
#include "worker/debug/described.h"
#include "worker/debug/frames.h"
#include "worker/debug/mini.h"
#include "worker/debug/probes.h"
#include "worker/debug/products.h"
#include "worker/debug/update.h"

struct debug_job {
  const struct debug_request *request;
  const struct image *image;
  struct image separate;       // Open if the request names one.
  struct image shared;         // Likewise.
  struct image linked;         // The output as the link left it...
  struct section_table output; // ...and as it is to be.
  struct address_map map;
  struct translation translation; // Built on demand, for probes.
  struct arena scratch;
  struct arena *arena; // The reply's.
  struct debug_reply *reply;
  struct buffer warnings;
  struct error *error;
};

#define warn(debug, ...)                                                                           \
  buffer_text(&(debug)->warnings, arena_format(&(debug)->scratch, __VA_ARGS__))

static bool translate(struct debug_job *debug, struct error *error) {
  if (debug->translation.map || translation_build(debug->image, &debug->map, NULL, &debug->scratch,
                                                  &debug->translation, error))
    return true;
  debug->translation.map = NULL;
  return false;
}

static void update_probes(struct debug_job *debug, struct section_table *table) {
  const struct section *old = image_section_named(debug->image, PROBE_SECTION);
  struct bytes notes;
  struct error error;
  if (!old || !section_table_find(table, PROBE_SECTION))
    return;
  if (!(old->header.sh_flags & SHF_ALLOC) && translate(debug, &error) &&
      probes_rewrite(old->bytes, &debug->translation, &debug->scratch, &notes, &error))
    section_table_put(table, PROBE_SECTION, SHT_NOTE, notes);
  else if (table == &debug->output)
    warn(debug, "its USDT probes do not cover the copies: %s",
         old->header.sh_flags & SHF_ALLOC ? "their notes are loaded, and cannot grow" : error.text);
}

static void update_frames(struct debug_job *debug, const struct image *source,
                          struct section_table *table) {
  struct error error;
  if (!debug_frames_update(source, debug->image, &debug->map, &debug->request->frames,
                           &debug->scratch, table, &error))
    warn(debug, "backtraces may stop in copies, since %s cannot be extended to all: %s",
         DEBUG_FRAME_SECTION, error.text);
}

static unsigned threads_for(const struct debug_request *request) {
  return (unsigned)min_u64(request->threads, processor_count());
}

// Trouble that is known already is not that of MiniDebugInfo.
static bool try_dwarf(struct debug_job *debug, const struct image *source,
                      struct section_table *table, struct dwarf_gaps *gaps, struct error *error) {
  const struct debug_request *request = debug->request;
  bool is_mini = source != debug->image && source != &debug->separate;
  if (request->trouble && !is_mini)
    return fail(error, "%s", request->trouble);
  const struct dwarf_job job = {source,
                                debug->shared.elf && !is_mini ? &debug->shared : NULL,
                                debug->image,
                                &debug->map,
                                request->describes_inlining,
                                threads_for(request)};
  return dwarf_update(&job, table, gaps, error);
}

static bool update_dwarf(struct debug_job *debug, const struct image *source,
                         struct section_table *table) {
  struct dwarf_gaps gaps;
  struct error error;
  if (!try_dwarf(debug, source, table, &gaps, &error)) {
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
  struct section_table *output = &debug->output;
  if (image_section_of_type(debug->image, SHT_SYMTAB) || !section_table_find(output, ".symtab"))
    return true;
  if (!mini_symbols_put(output, debug->image, mini, &debug->map, ALL_EXPORTS, error))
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
  if (!debug_file_begin(&debug->output, mini, file, &table, error) ||
      !mini_symbols_put(&table, debug->image, mini, &debug->map, COPIED_EXPORTS, error))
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
  bool written = fill_mini(debug, mini, file, error) && mini_store(file, &debug->output, error);
  close(file);
  return written;
}

// The input's must not stay: debuggers would put breakpoints in code that no longer runs.
static void update_mini(struct debug_job *debug) {
  struct image mini;
  struct error error;
  bool updated = mini_open(debug->image, &mini, &error);
  if (updated) {
    updated = write_mini(debug, &mini, &error) && complete_added_symbols(debug, &mini, &error);
    image_close(&mini);
  }
  if (updated)
    return;
  section_table_drop(&debug->output, MINI_SECTION);
  warn(debug, "its %s cannot be updated, and is dropped: %s", MINI_SECTION, error.text);
}

static bool write_table(struct debug_job *debug, const struct section_table *table,
                        struct product file, uint64_t start, struct file_ending *ending) {
  return section_table_write(table, file.descriptor, debug->error) &&
         product_describe(file, start, debug->arena, debug->reply, ending, debug->error);
}

static bool fill_separate(struct debug_job *debug, struct product file) {
  const struct image *source = &debug->separate;
  struct section_table table;
  struct error error;
  if (!debug_file_begin(&debug->output, source, file.descriptor, &table, debug->error))
    return false;
  if (!symbol_table_rewrite(&table, source, &debug->map, &error)) {
    warn(debug, "its debug file is not used: %s", error.text);
    return true;
  }
  if (has_dwarf(source) && !update_dwarf(debug, source, &table))
    return true;
  update_frames(debug, source, &table);
  update_probes(debug, &table);
  // valgrind reads the debug file's symbols only if the image has no table, however small.
  if (image_section_of_type(source, SHT_SYMTAB) && !image_section_of_type(debug->image, SHT_SYMTAB))
    drop_symbols(&debug->output);
  return write_table(debug, &table, file, 0, &debug->reply->debug_file) &&
         (!image_section_named(debug->image, DEBUG_LINK_SECTION) ||
          debug_link_add(&debug->output, debug->request->link_name, file.descriptor, debug->error));
}

static bool fill_output(struct debug_job *debug, struct product file) {
  return write_table(debug, &debug->output, file, debug->output.unloaded_offset,
                     &debug->reply->output);
}

static bool make_file(struct debug_job *debug, bool (*fill)(struct debug_job *, struct product)) {
  struct product file = product_create(debug->request->folder, debug->arena, debug->error);
  return product_close(file, file.descriptor >= 0 && fill(debug, file), debug->error);
}

static bool update_all(struct debug_job *debug) {
  update_probes(debug, &debug->output);
  if (has_dwarf(debug->image))
    update_dwarf(debug, debug->image, &debug->output);
  update_frames(debug, debug->image, &debug->output);
  if (has_mini(debug->image))
    update_mini(debug);
  else if (debug->request->lacks_names && !write_mini(debug, &(struct image){0}, debug->error))
    return false;
  return (!debug->request->separate.path || make_file(debug, fill_separate)) &&
         make_file(debug, fill_output);
}

static bool is_unchanged(const struct image *file, const struct image_name *name,
                         struct error *error) {
  return digest_equal(debug_file_identity(file), name->digest) ||
         fail(error, "it changed while it was being read");
}

static bool open_debug_files(const struct debug_request *request, struct image *separate,
                             struct image *shared, struct error *error) {
  if (request->separate.path && !(image_open(request->separate.path, separate, error) &&
                                  is_unchanged(separate, &request->separate, error)))
    return fail_within(error, "its debug file");
  if (request->shared.path && !(image_open_sections(request->shared.path, shared, error) &&
                                is_unchanged(shared, &request->shared, error)))
    return fail_within(error, "its dwz file");
  return true;
}

static void close_if_open(struct image *file) {
  if (file->elf)
    image_close(file);
}

static bool open_files(struct debug_job *debug) {
  const struct debug_request *request = debug->request;
  struct error *error = debug->error;
  if (!image_open(request->output.path, &debug->linked, error) ||
      !address_map_read(&debug->linked, &debug->scratch, &debug->map, error))
    return fail_within(error, "the output");
  if (!digest_equal(address_map_digest(&debug->linked), request->output.digest))
    return fail(error, "the output changed while its debug data was being updated");
  debug->output = section_table_reopen(debug->image, &debug->linked, &debug->scratch);
  return open_debug_files(request, &debug->separate, &debug->shared, error);
}

// What is wrong with the DWARF is reported when it is to be updated.
static bool list_described(const struct image *image, const struct debug_request *request,
                           struct arena *arena, described_vector *described, struct error *error) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct arena scratch = {.lock = &lock};
  struct image separate = {0}, shared = {0};
  struct dwarf_sections sections = {0};
  struct error ignored;
  bool opened = open_debug_files(request, &separate, &shared, error);
  const struct image *source = separate.elf ? &separate : image;
  if (opened && dwarf_sections_open(source, threads_for(request), &scratch, &sections, &ignored)) {
    dwarf_sections_share(&sections, shared.elf ? &shared : NULL, &scratch);
    *described = described_find(&sections, &request->functions, arena);
    described_mind_names(described, source, &sections, &scratch);
  }
  dwarf_sections_close(&sections);
  arena_release(&scratch);
  close_if_open(&separate);
  close_if_open(&shared);
  return opened;
}

static enum debug_detail peek_into_mini(const struct image *image) {
  struct image mini;
  struct error ignored;
  if (!mini_open(image, &mini, &ignored))
    return DETAIL_NONE;
  enum debug_detail detail = debug_detail_in(&mini);
  image_close(&mini);
  return detail;
}

bool debug_answer(const struct image *image, const struct debug_request *request,
                  struct arena *arena, struct debug_reply *reply, struct error *error) {
  if (request->only_peeks) {
    reply->detail = peek_into_mini(image);
    return true;
  }
  if (request->functions.count)
    return list_described(image, request, arena, &reply->described, error);
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct debug_job debug = {.request = request,
                            .image = image,
                            .scratch.lock = &lock,
                            .arena = arena,
                            .reply = reply,
                            .warnings.arena = arena,
                            .error = error};
  bool written = open_files(&debug) && update_all(&debug);
  reply->warnings = buffer_bytes(&debug.warnings);
  if (reply->is_too_large)
    *reply = (struct debug_reply){.is_too_large = true};
  close_if_open(&debug.separate);
  close_if_open(&debug.shared);
  close_if_open(&debug.linked);
  arena_release(&debug.scratch);
  return written;
}
