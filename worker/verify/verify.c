#include "worker/verify/verify.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/model/index_parameters.h"
#include "worker/verify/check.h"

enum {
  MOST_RESIDENT_BYTES = 40 << 20,
};

void note_failure(struct check *check, uint64_t address, const char *format, ...) {
  if (check->failure.message)
    return;
  struct error problem;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem.text, sizeof problem.text, format, arguments);
  va_end(arguments);
  check->failure.message = arena_format(check->arena, "at %#" PRIx64 ", %s", address, problem.text);
}

static bool open_view(const struct image_name *name, struct arena *arena, struct file_view *view,
                      struct error *error) {
  view->digest = name->digest;
  return image_open(name->path, &view->image, error) &&
         frames_read(&view->image, arena, &view->frames, error);
}

static bool check_identities(const struct verifier *verifier, struct error *error) {
  struct digest input;
  if (!file_digest(verifier->input.image.file.descriptor, &input, error))
    return false;
  if (!digest_equal(input, verifier->input.digest) ||
      !digest_equal(address_map_digest(&verifier->output.image), verifier->output.digest))
    return fail(error, "it changed while it was being verified");
  return true;
}

static bool is_open(const struct file_view *view, const struct image_name *name) {
  struct stat held;
  struct stat named;
  return digest_equal(view->digest, name->digest) && !fstat(view->image.file.descriptor, &held) &&
         !stat(name->path, &named) && held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static void list_starts(struct verifier *verifier) {
  vector_reserve(&verifier->arena, &verifier->starts, verifier->map.functions.count);
  vector_each (function, &verifier->map.functions)
    if (function->pieces[PIECE_HOT].size)
      vector_push(&verifier->arena, &verifier->starts,
                  {function->original, piece_past_gate(function).address});
  verifier->start_directory = vector_directory(&verifier->arena, &verifier->starts);
}

static bool open_files(const struct verify_request *request, struct verifier *verifier,
                       struct error *error) {
  struct arena *arena = &verifier->arena;
  if (!open_view(&request->image, arena, &verifier->input, error) ||
      !open_view(&request->output, arena, &verifier->output, error) ||
      !address_map_read(&verifier->output.image, arena, &verifier->map, error) ||
      !check_identities(verifier, error))
    return false;
  verifier->target = verify_target_for(verifier->input.image.header.e_machine);
  if (!verifier->target)
    return fail(error, "its architecture cannot be verified");
  verifier->disassembler = verifier->target->disassembler;
  verifier->index = map_index_build(&verifier->map, arena);
  list_starts(verifier);
  verifier->patch_directory = vector_directory(arena, &verifier->map.patches);
  verifier->counters = image_section_named(&verifier->output.image, ".bfarm.counters");
  verifier->index_code = image_section_named(&verifier->output.image, INDEX_TEXT_SECTION);
  vector_append(arena, &verifier->patches, verifier->map.patches.items,
                verifier->map.patches.count);
  vector_sort_by(&verifier->patches, function);
  verifier->new_start = verifier->input.image.loaded_end;
  return !request->binds_locally || find_definitions_of_slots(verifier, error);
}

static bool load(struct verifier **verifier, const struct verify_request *request,
                 struct error *error) {
  if (*verifier && is_open(&(*verifier)->input, &request->image) &&
      is_open(&(*verifier)->output, &request->output))
    return true;
  verifier_close(verifier);
  struct arena arena = {0};
  *verifier = arena_new(&arena, struct verifier);
  (*verifier)->arena = arena;
  if (open_files(request, *verifier, error))
    return true;
  verifier_close(verifier);
  return false;
}

void verifier_close(struct verifier **verifier) {
  if (!*verifier)
    return;
  struct file_view *views[] = {&(*verifier)->input, &(*verifier)->output};
  for (size_t i = 0; i < COUNT_OF(views); i++)
    if (views[i]->image.elf)
      image_close(&views[i]->image);
  disassembler_close(&(*verifier)->disassembler);
  struct arena arena = (*verifier)->arena;
  arena_release(&arena);
  *verifier = NULL;
}

static void verify_one(struct verifier *verifier, const struct mapped_function *function,
                       void (*check_it)(struct check *check), struct arena *arena,
                       struct verify_reply *reply) {
  struct arena scratch = {0};
  struct check check = {verifier, verifier->target, &scratch, function,
                        .failure.function = function->original};
  check_it(&check);
  if (check.failure.message)
    vector_push(arena, &reply->failures,
                {check.failure.function, arena_text(arena, check.failure.message)});
  arena_release(&scratch);
}

bool verify_functions(struct verifier **verifier, const struct verify_request *request,
                      struct arena *arena, struct verify_reply *reply, struct error *error) {
  if (!load(verifier, request, error))
    return false;
  const struct address_map *map = &(*verifier)->map;
  if ((uint64_t)request->first + request->count > map->functions.count)
    return fail(error, "the output has fewer functions than are to be verified");

  if (request->is_of_index)
    verify_one(*verifier, &(struct mapped_function){.original = SERVES_INDEX}, check_index, arena,
               reply);
  for (size_t i = 0; i < request->count; i++)
    verify_one(*verifier, &map->functions.items[request->first + i], check_function, arena, reply);
  if (files_resident_bytes() > MOST_RESIDENT_BYTES) {
    file_forget_pages(&(*verifier)->input.image.file);
    file_forget_pages(&(*verifier)->output.image.file);
  }
  return true;
}
