#include "coordinator/image/debug.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/elf/debug_data.h"
#include "common/elf/symbols.h"
#include "common/model/debug_task.h"
#include "common/unwind/frames.h"
#include "common/writer/section_table.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/image/debug_file.h"
#include "coordinator/store/site.h"

enum {
  LARGE_DEBUG_DATA = 1 << 20, // As stored. Less is worth neither threads nor files.
};

struct debugging {
  struct image_work *work;
  struct arena *arena;
  uint64_t size; // Of all unloaded sections.
  struct debug_request request;
  struct debug_reply reply;
  bool is_answered;
};

// The task is given time to match.
static uint64_t weigh(void *context, size_t item) {
  (void)item;
  return ((const struct debugging *)context)->size;
}

static void request(void *context, size_t first, size_t count, struct buffer *out) {
  const struct debugging *debugging = context;
  (void)first;
  (void)count;
  record_pack(&debug_request_type, &debugging->request, out);
}

static bool accept(void *context, size_t first, size_t count, struct bytes packed,
                   struct error *error) {
  struct debugging *debugging = context;
  (void)first;
  (void)count;
  return record_unpack(&debug_reply_type, packed, debugging->arena, &debugging->reply, error);
}

// It is no failure if the task keeps costing workers, or its result cannot be handed over. Then it
// is not answered, and `request.trouble` says why.
static bool ask(struct debugging *debugging, struct error *error) {
  struct image_work *work = debugging->work;
  const struct work task = {TASK_DEBUG, 1, debugging, weigh, request, accept, NULL};
  bool replied = pool_run(work->workers, &task, &work->retries, error);
  if (!replied && error->cause != POOL_WORKERS_DIED)
    return false;
  debugging->is_answered = replied && !debugging->reply.is_too_large;
  if (debugging->is_answered)
    return true;
  work->debug_setbacks++;
  debugging->request.trouble =
      replied ? "the result is too large to send, and the worker has no folder that it can write to"
              : arena_text(debugging->arena, error->text);
  return true;
}

static uint64_t unloaded_size(const struct image *image) {
  uint64_t size = 0;
  vector_each (section, &image->sections)
    size += section->header.sh_flags & SHF_ALLOC ? 0 : section->bytes.size;
  return size;
}

// MiniDebugInfo that cannot be looked into is taken to hold what it nearly always does.
static bool peek_into_mini(struct image_work *work, enum debug_detail *detail,
                           struct error *error) {
  struct debugging debugging = {work, work->arena, unloaded_size(work->job->image),
                                .request = {work->job->name, .only_peeks = true}};
  if (!ask(&debugging, error))
    return false;
  *detail = (enum debug_detail)max_u64(*detail, debugging.is_answered ? debugging.reply.detail
                                                                      : DETAIL_FUNCTIONS);
  return true;
}

bool suit_debuggers(struct image_work *work, struct recipe *recipe, struct error *error) {
  const struct image *image = work->job->image;
  if (!switch_on(recipe, SWITCH_KEEP_BREAKPOINTS))
    return true;
  struct debug_file separate;
  if (!debug_file_for(work->job, work->arena, &separate, error))
    return false;
  enum debug_detail detail = debug_detail_in(image);
  if (separate.path)
    detail = (enum debug_detail)max_u64(detail, debug_detail_in(&separate.image));
  debug_file_close(&separate);
  if (detail < DETAIL_LINES && has_mini(image) && !peek_into_mini(work, &detail, error))
    return false;
  recipe_keep_breakpoints(recipe, detail);
  return true;
}

static void name_debug_file(struct debugging *debugging, const struct debug_file *separate) {
  debugging->request.separate =
      (struct image_name){separate->path, debug_file_identity(&separate->image)};
  debugging->size += unloaded_size(&separate->image);
}

bool find_described(struct image_work *work, struct error *error) {
  const struct image_job *job = work->job;
  if (!switch_on(&job->recipe, SWITCH_KEEP_BREAKPOINTS) ||
      !switch_on(&job->recipe, SWITCH_INLINE_CALLS))
    return true;
  struct debugging debugging = {work, work->arena, unloaded_size(job->image),
                                .request = {job->name, .threads = job->debug_threads}};
  bool has_offer = false;
  vector_each (fragment, &work->fragments) {
    if (fragment->skip)
      continue;
    vector_push(work->arena, &debugging.request.functions, fragment->address);
    has_offer |= fragment->offer.gain != 0;
  }
  if (!has_offer)
    return true;
  struct debug_file separate;
  if (!debug_file_for(job, work->arena, &separate, error))
    return false;
  if (separate.path)
    name_debug_file(&debugging, &separate);
  debugging.request.shared = separate.shared;
  bool asked = ask(&debugging, error);
  debug_file_close(&separate);
  work->described = debugging.is_answered ? debugging.reply.described : (described_vector){0};
  return asked;
}

static bool copy_ending(const struct file_ending *ending, int output, struct error *error) {
  struct mapped_file made;
  if (!file_map(ending->path, &made, error))
    return fail_within(error, "a worker's file");
  bool copied = copy_between_files(made.descriptor, ending->start, made.bytes.size - ending->start,
                                   output, ending->start, error);
  file_unmap(&made);
  return copied;
}

static bool replace_ending(const struct file_ending *ending, int output, struct error *error) {
  if (ftruncate(output, (off_t)ending->start))
    return fail_errno(error, "cannot write");
  return (ending->path ? copy_ending(ending, output, error)
                       : file_write_at(output, ending->start, ending->content, error)) &&
         file_write_at(output, 0, ending->header, error);
}

// The input's MiniDebugInfo must not stay: debuggers would put breakpoints in code that no longer
// runs. All else is as the link left it.
static bool do_without(struct debugging *debugging, const struct image *output,
                       struct debug_outcome *outcome, struct error *error) {
  const struct image_job *job = debugging->work->job;
  struct arena *arena = debugging->arena;
  vector_push(
      arena, &outcome->warnings,
      arena_format(
          arena,
          "its debug data and probes cannot be updated, so they do not cover the copies%s: %s",
          has_mini(job->image) ? ", and its " MINI_SECTION " is dropped" : "",
          debugging->request.trouble));
  if (!has_mini(job->image))
    return true;
  struct section_table table = section_table_reopen(job->image, output, arena);
  section_table_drop(&table, MINI_SECTION);
  section_table_detach(&table);
  return section_table_write(&table, job->output, error);
}

static bool take_files(struct debugging *debugging, struct debug_outcome *outcome,
                       struct error *error) {
  const struct image_job *job = debugging->work->job;
  const struct debug_reply *reply = &debugging->reply;
  for (struct cursor warnings = cursor_over(reply->warnings, "warnings"); cursor_left(&warnings);)
    vector_push(debugging->arena, &outcome->warnings, cursor_text(&warnings));
  outcome->wrote_debug_output = reply->debug_file.header.size;
  return replace_ending(&reply->output, job->output, error) &&
         (!outcome->wrote_debug_output ||
          replace_ending(&reply->debug_file, job->debug_output, error));
}

static bool may_have_debug_frame(const struct image *image, const struct image *source) {
  return has_mini(image) || dwarf_section_named(image, DEBUG_FRAME_SECTION) ||
         dwarf_section_named(source, DEBUG_FRAME_SECTION);
}

static function_frames_vector list_frames(const fragment_vector *fragments, struct arena *arena) {
  function_frames_vector frames = {0};
  vector_each (fragment, fragments)
    if (!fragment->skip)
      vector_push(
          arena, &frames,
          {fragment->address, fragment->frame_notes[PIECE_HOT], fragment->frame_notes[PIECE_COLD]});
  return frames;
}

// `source` is the input or its debug file.
static bool ask_for_files(struct debugging *debugging, const struct image *source,
                          struct error *error) {
  if (may_have_debug_frame(debugging->work->job->image, source))
    debugging->request.frames = list_frames(&debugging->work->fragments, debugging->arena);
  if (!ask(debugging, error))
    return false;
  // If the trouble came of the DWARF, the rest can still be had: the DWARF is now passed over.
  return debugging->is_answered || !has_dwarf(source) || ask(debugging, error);
}

// NULL if none can be made, which only costs time unless the result is too large for the wire.
static const char *make_folder(const char *scratch, struct arena *arena) {
  const char *folder = scratch ? path_join(arena, scratch, unique_name(arena, "bfarm-")) : NULL;
  return folder && !mkdir(folder, S_IRWXU) ? folder : NULL;
}

// Copies call each other directly, so a breakpoint on an export needs the name of its copy. A file
// with too many exports to repeat in a .symtab gets MiniDebugInfo, which leaves .dynsym in force.
static bool lacks_names(const struct image *image, const struct image *output,
                        const struct address_map *map) {
  if (image_section_named(output, ".symtab"))
    return false;
  struct arena scratch = {0};
  symbol_vector exports = sound_symbols(image, SHT_DYNSYM, &scratch);
  bool lacks = false;
  for (size_t i = 0; i < exports.count && !lacks; i++)
    lacks = exports.items[i].section != SHN_UNDEF &&
            vector_find(&map->functions, exports.items[i].address);
  arena_release(&scratch);
  return lacks;
}

static bool update_output(struct debugging *debugging, const struct image *output,
                          const struct debug_file *separate, const struct linked *linked,
                          struct debug_outcome *outcome, struct error *error) {
  const struct image *image = debugging->work->job->image;
  struct debug_request *asked = &debugging->request;
  asked->lacks_names = !separate->path && lacks_names(image, output, &linked->map);
  if (!separate->path && !has_dwarf(image) && !may_have_debug_frame(image, image) &&
      !image_section_named(image, PROBE_SECTION) && !asked->lacks_names)
    return true;
  asked->output =
      (struct image_name){debugging->work->job->output_path, address_map_digest(output)};
  asked->describes_inlining = switch_on(&debugging->work->job->recipe, SWITCH_KEEP_BREAKPOINTS);
  asked->shared = separate->shared;
  debugging->size = unloaded_size(output);
  if (separate->path) {
    name_debug_file(debugging, separate);
    asked->link_name = path_name(debug_path_for(debugging->arena, linked->build_id));
  }
  if (debugging->size >= LARGE_DEBUG_DATA) {
    asked->threads = debugging->work->job->debug_threads;
    asked->folder = make_folder(debugging->work->job->scratch, debugging->arena);
  }
  bool updated = ask_for_files(debugging, separate->path ? &separate->image : image, error) &&
                 (debugging->is_answered ? take_files(debugging, outcome, error)
                                         : do_without(debugging, output, outcome, error));
  if (asked->folder)
    folder_remove(asked->folder);
  return updated;
}

bool debug_in_workers(struct image_work *work, const struct linked *linked, struct arena *arena,
                      struct debug_outcome *outcome, struct error *error) {
  const struct image_job *job = work->job;
  *outcome = (struct debug_outcome){0};
  struct debug_file separate = {0};
  if ((job->debug_output >= 0 || has_dwarf(job->image)) &&
      !debug_file_for(job, arena, &separate, error))
    return false;
  if (separate.objection)
    vector_push(arena, &outcome->warnings, separate.objection);
  if (image_section_named(job->image, ".stab"))
    vector_push(arena, &outcome->warnings, "its stabs describe the old code only");
  struct debugging debugging = {work, arena, .request.image = job->name};
  struct image output;
  bool updated = image_open(job->output_path, &output, error) || fail_within(error, "the output");
  if (updated) {
    updated = update_output(&debugging, &output, &separate, linked, outcome, error);
    image_close(&output);
  }
  debug_file_close(&separate);
  return updated;
}
