#include "worker/debug/steps.h"

#include <unistd.h>

#include "worker/debug/finish.h"
#include "worker/debug/mini.h"
#include "worker/debug/products.h"

struct debug_session {
  struct arena arena;
  const char *folder; // Each link of each image has its own.
  const struct image *image;
  struct image separate;
  const struct image *source; // The one of those two whose DWARF is meant.
  struct image output;
  struct address_map map;

  VECTOR(struct mapped_file) products;
  struct bytes *expanded; // For each section of the source.
  struct new_dwarf dwarf; // As far as it is made.

  struct dwarf_sections sections;
  struct translation translation;
  struct dwarf_units units;
  bool has_units;
};

struct task {
  struct debug_session *session;
  const struct debug_request *request;
  struct arena *arena;
  struct debug_reply *reply;
  struct error *error;
};

void debug_session_close(struct debug_session **session) {
  if (!*session)
    return;
  dwarf_sections_close(&(*session)->sections);
  vector_each (product, &(*session)->products)
    file_unmap(product);
  if ((*session)->separate.elf)
    image_close(&(*session)->separate);
  if ((*session)->output.elf)
    image_close(&(*session)->output);
  struct arena arena = (*session)->arena;
  arena_release(&arena);
  *session = NULL;
}

static bool open_source(struct debug_session *session, const struct image_name *separate,
                        struct error *error) {
  session->source = separate->path ? &session->separate : session->image;
  if (!separate->path)
    return true;
  if (!image_open(separate->path, &session->separate, error))
    return fail_within(error, "its debug file");
  return digest_equal(debug_file_identity(&session->separate), separate->digest) ||
         fail(error, "its debug file changed while it was being read");
}

static bool open_output(struct debug_session *session, const struct image_name *name,
                        struct error *error) {
  if (!image_open(name->path, &session->output, error) ||
      !address_map_read(&session->output, &session->arena, &session->map, error))
    return fail_within(error, "the output");
  return digest_equal(address_map_digest(&session->output), name->digest) ||
         fail(error, "the output changed while its debug data was being updated");
}

static bool load_product(struct debug_session *session, const struct debug_product *product,
                         struct error *error) {
  struct mapped_file file;
  if (!file_map(product->path, &file, error))
    return fail_within(error, "another worker's file");
  // There may be more of them than a process may have descriptors.
  close(file.descriptor);
  file.descriptor = -1;
  vector_push(&session->arena, &session->products, file);
  if (product->step == DEBUG_UPDATE)
    return changes_read(file.bytes, &session->arena, &session->dwarf.changes, error);
  (product->step == DEBUG_EXPAND ? session->expanded : session->dwarf.packed)[product->item] =
      file.bytes;
  return true;
}

static bool open_session(struct debug_session **opened, const struct image *image,
                         const struct debug_request *request, struct error *error) {
  struct arena arena = {0};
  struct debug_session *session = *opened = arena_new(&arena, struct debug_session);
  *session = (struct debug_session){.arena = arena, .image = image};
  session->folder = arena_text(&session->arena, request->folder ? request->folder : "");
  if (!open_source(session, &request->separate, error))
    return false;
  session->expanded =
      arena_new_array(&session->arena, struct bytes, session->source->sections.count);
  vector_each (product, &request->products)
    if (!load_product(session, product, error))
      return false;
  return true;
}

// Bad DWARF is no error of the task: the output does without.
static bool report_trouble(struct task *task) {
  task->reply->trouble = arena_text(task->arena, task->error->text);
  return true;
}

static bool hand_over(struct task *task, struct bytes content) {
  return product_write(task->request->folder, content, task->arena, &task->reply->product,
                       task->error);
}

static bool open_sections(struct debug_session *session, struct error *error) {
  return dwarf_sections_open(session->source, session->expanded, &session->arena,
                             &session->sections, error);
}

static bool peek(struct task *task) {
  struct image mini;
  struct error ignored;
  if (mini_open(task->session->image, &mini, &ignored)) {
    task->reply->detail = debug_detail_in(&mini);
    image_close(&mini);
  }
  return true;
}

static bool expand(struct task *task) {
  const struct image *source = task->session->source;
  struct lone_section section;
  const struct section *stored = &source->sections.items[task->request->item];
  bool done = lone_section_open(source, stored, task->arena, &section, task->error)
                  ? hand_over(task, section.bytes)
                  : report_trouble(task);
  lone_section_close(&section);
  return done;
}

static bool find_units(struct debug_session *session, struct error *error) {
  struct arena *arena = &session->arena;
  return translation_build(session->image, &session->map, arena, &session->translation, error) &&
         open_sections(session, error) &&
         dwarf_units_find(&session->sections, &session->translation, arena, &session->units, error);
}

static bool update(struct task *task) {
  struct debug_session *session = task->session;
  const struct debug_request *request = task->request;
  if (!session->has_units) {
    if (!open_output(session, &request->output, task->error))
      return false;
    if (!find_units(session, task->error))
      return report_trouble(task);
    session->has_units = true;
  }
  struct buffer changes = {.arena = task->arena};
  if (!dwarf_units_update(&session->units, request->item, request->part_count, &changes,
                          task->error))
    return report_trouble(task);
  return hand_over(task, buffer_bytes(&changes));
}

static bool join(struct task *task) {
  struct debug_session *session = task->session;
  struct bytes packed;
  if (!open_sections(session, task->error) ||
      !dwarf_join(&session->sections, &session->dwarf.changes, task->request->item, task->arena,
                  &packed, task->error))
    return report_trouble(task);
  return hand_over(task, packed);
}

static bool finish(struct task *task) {
  struct debug_session *session = task->session;
  const struct debug_request *request = task->request;
  const struct finish_job job = {
      request,          session->image,
      &session->output, request->separate.path ? &session->separate : NULL,
      &session->map,    request->part_count ? &session->dwarf : NULL};
  return open_output(session, &request->output, task->error) &&
         debug_finish(&job, task->arena, task->reply, task->error);
}

bool debug_step(struct debug_session **session, const struct image *image,
                const struct debug_request *request, struct arena *arena, struct debug_reply *reply,
                struct error *error) {
  static bool (*const steps[DEBUG_STEP_COUNT])(struct task *) = {
      [DEBUG_PEEK] = peek, [DEBUG_EXPAND] = expand, [DEBUG_UPDATE] = update,
      [DEBUG_JOIN] = join, [DEBUG_FINISH] = finish,
  };
  if (request->step >= DEBUG_STEP_COUNT)
    return fail(error, "unknown step %u", request->step);
  if (*session && (request->step != DEBUG_UPDATE || (*session)->image != image ||
                   strcmp((*session)->folder, request->folder) != 0))
    debug_session_close(session);
  *reply = (struct debug_reply){0};
  bool done = (*session || open_session(session, image, request, error)) &&
              steps[request->step](&(struct task){*session, request, arena, reply, error});
  if (!(*session)->has_units)
    debug_session_close(session);
  return done;
}
