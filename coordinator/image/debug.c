#include "coordinator/image/debug.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/elf/debug_data.h"
#include "common/elf/symbols.h"
#include "common/model/debug_task.h"
#include "common/unwind/frames.h"
#include "common/writer/section_table.h"
#include "common/writer/symbol_table.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/image/debug_file.h"
#include "coordinator/store/site.h"

// Sizes are those of sections as they are stored.
enum {
  LARGE_DEBUG_DATA = 1 << 20, // Less is done in one task, and without files.
  DWARF_PART_SIZE = 256 << 10,
  MOST_DWARF_PARTS = 256,
};

struct debugging {
  struct image_work *work;
  struct arena *arena;
  uint64_t size; // Of all unloaded sections.
  struct debug_request request;
  index_vector items;          // Of the present step.
  struct debug_reply *replies; // For each of them.
};

// Every item is heavy enough to be a shard, and gets the time that the whole might need.
static uint64_t weigh(void *context, size_t item) {
  (void)item;
  return max_u64(((const struct debugging *)context)->size, LARGE_DEBUG_DATA);
}

static void request(void *context, size_t first, size_t count, struct buffer *out) {
  struct debugging *debugging = context;
  (void)count;
  debugging->request.item = debugging->items.items[first];
  record_pack(&debug_request_type, &debugging->request, out);
}

static bool accept(void *context, size_t first, size_t count, struct bytes packed,
                   struct error *error) {
  struct debugging *debugging = context;
  (void)count;
  return record_unpack(&debug_reply_type, packed, debugging->arena, &debugging->replies[first],
                       error);
}

// Sets `request.trouble` if an item has any, or if it keeps costing workers, which leaves no
// replies.
static bool run_step(struct debugging *debugging, enum debug_step step, index_vector items,
                     struct error *error) {
  struct image_work *work = debugging->work;
  struct debug_request *asked = &debugging->request;
  asked->step = step;
  debugging->items = items;
  debugging->replies = arena_new_array(debugging->arena, struct debug_reply, items.count);
  const struct work tasks = {TASK_DEBUG, items.count, debugging, weigh, request, accept, NULL};
  if (!pool_run(work->workers, &tasks, &work->retries, error)) {
    if (error->cause != POOL_WORKERS_DIED)
      return false;
    work->debug_crashes++;
    asked->trouble = arena_text(debugging->arena, error->text);
    debugging->replies = NULL;
    return true;
  }
  for (size_t i = 0; i < items.count && !asked->trouble; i++) {
    const struct debug_reply *reply = &debugging->replies[i];
    asked->trouble = reply->trouble;
    if (reply->product)
      vector_push(debugging->arena, &asked->products, {items.items[i], step, reply->product});
  }
  return true;
}

static index_vector numbers_below(uint64_t count, struct arena *arena) {
  index_vector numbers = {0};
  for (uint32_t i = 0; i < count; i++)
    vector_push(arena, &numbers, i);
  return numbers;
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
                                .request.image = work->job->name};
  if (!run_step(&debugging, DEBUG_PEEK, numbers_below(1, work->arena), error))
    return false;
  *detail = (enum debug_detail)max_u64(*detail, debugging.replies ? debugging.replies->detail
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

static bool divide_dwarf(struct debugging *debugging, const struct image *source,
                         struct error *error) {
  struct arena *arena = debugging->arena;
  struct debug_request *asked = &debugging->request;
  index_vector compressed = {0};
  for (uint32_t i = 0; i < source->sections.count; i++)
    if (is_compressed_dwarf(&source->sections.items[i]))
      vector_push(arena, &compressed, i);
  uint64_t entries_size = dwarf_section_named(source, ".debug_info")->bytes.size;
  asked->part_count = (uint32_t)min_u64(1 + entries_size / DWARF_PART_SIZE, MOST_DWARF_PARTS);
  const index_vector items[] = {[DEBUG_EXPAND] = compressed,
                                [DEBUG_UPDATE] = numbers_below(asked->part_count, arena),
                                [DEBUG_JOIN] = numbers_below(DWARF_SECTION_COUNT, arena)};
  for (enum debug_step step = DEBUG_EXPAND; step <= DEBUG_JOIN && !asked->trouble; step++)
    if (!run_step(debugging, step, items[step], error))
      return false;
  return true;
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
  const struct debug_reply *reply = debugging->replies;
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
static bool run_steps(struct debugging *debugging, const struct image *source,
                      struct error *error) {
  struct debug_request *asked = &debugging->request;
  if (asked->folder && has_dwarf(source) && !divide_dwarf(debugging, source, error))
    return false;
  if (may_have_debug_frame(debugging->work->job->image, source))
    asked->frames = list_frames(&debugging->work->fragments, debugging->arena);
  bool tries_dwarf = has_dwarf(source) && !asked->trouble;
  index_vector once = numbers_below(1, debugging->arena);
  if (!run_step(debugging, DEBUG_FINISH, once, error))
    return false;
  // If it was the DWARF that cost the workers, the rest can still be had: it is now passed over.
  return debugging->replies || !tries_dwarf || run_step(debugging, DEBUG_FINISH, once, error);
}

static bool make_folder(struct debugging *debugging, struct error *error) {
  const char *scratch = debugging->work->job->scratch;
  if (!scratch || debugging->size < LARGE_DEBUG_DATA)
    return true;
  const char *folder = path_join(debugging->arena, scratch, unique_name(debugging->arena, ""));
  if (mkdir(folder, S_IRWXU))
    return fail_errno(error, "cannot make a folder in the state folder");
  debugging->request.folder = folder;
  return true;
}

// Copies call each other directly, so a breakpoint on an export needs the name of its copy. A file
// with too many exports to repeat in a .symtab gets MiniDebugInfo, which leaves .dynsym in force.
static bool lacks_names(const struct image *image, const struct image *output,
                        const struct address_map *map) {
  if (image_section_named(output, ".symtab"))
    return false;
  struct arena scratch = {0};
  symbol_vector exports;
  struct error ignored;
  bool lacks = false;
  if (image_symbols(image, SHT_DYNSYM, &scratch, &exports, &ignored))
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
  debugging->size = unloaded_size(output);
  if (separate->path) {
    asked->separate = (struct image_name){separate->path, debug_file_identity(&separate->image)};
    asked->link_name = path_name(debug_path_for(debugging->arena, linked->build_id));
    debugging->size += unloaded_size(&separate->image);
  }
  bool updated = make_folder(debugging, error) &&
                 run_steps(debugging, separate->path ? &separate->image : image, error) &&
                 (debugging->replies ? take_files(debugging, outcome, error)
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
  if (job->debug_output >= 0 && !debug_file_for(job, arena, &separate, error))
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
