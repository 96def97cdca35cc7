// One fuzz target for each parser of outside bytes. $FUZZ_TARGET chooses among them.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "common/model/address_map.h"
#include "common/model/debug_task.h"
#include "common/model/survey.h"
#include "common/model/verdict.h"
#include "common/profile/outline.h"
#include "common/unwind/exceptions.h"
#include "common/unwind/states.h"
#include "common/wire/frame.h"
#include "coordinator/files/folder.h"
#include "coordinator/image/link/eh_frame.h"
#include "coordinator/manifest/manifest.h"
#include "coordinator/profile/formats/stored.h"
#include "coordinator/profile/load.h"
#include "coordinator/source/container/container.h"
#include "coordinator/source/container/layer.h"
#include "coordinator/source/package/extract.h"
#include "coordinator/source/rpm/rpm.h"
#include "tests/fuzz/targets.h"
#include "worker/debug/update.h"

enum {
  SECTION_ADDRESS = 0x100000,
  FUNCTION_SIZE = 0x10000,
  SAMPLE_DISTANCE = 48,
};

struct trial {
  struct bytes bytes;
  struct arena arena;
  struct error error;
  int descriptor;
};

static const char *as_file(struct trial *trial) {
  trial->descriptor = memfd_create("input", 0);
  if (trial->descriptor < 0 || !file_write_at(trial->descriptor, 0, trial->bytes, &trial->error))
    abort();
  return arena_format(&trial->arena, "/proc/self/fd/%d", trial->descriptor);
}

// Whatever can be read and written must read back the same.
static void rewrite_program(struct trial *trial, const struct frames *frames,
                            const struct fde *fde) {
  struct unwind_table table;
  if (!unwind_table_read(frames, fde, &trial->arena, &table, &trial->error))
    return;
  vector_each (row, &table.rows) {
    row->location -= fde->address;
    unwind_state_after_push(row->state, row->state->cfa_register, 8, &trial->arena);
  }
  struct cie cie = frames->cies.items[fde->cie];
  struct buffer out = {.arena = &trial->arena};
  buffer_append(&out, cie.program.data, cie.program.size);
  if (!unwind_program_write(&cie, table.initial, &table.rows, &out) || out.size == cie.program.size)
    return;
  cie.program.data = out.data;
  struct frames copy = {.bytes = buffer_bytes(&out), .cies = {&cie, 1, 0}};
  struct fde written = {.size = fde->size,
                        .program = {out.data + cie.program.size, out.size - cie.program.size}};
  struct unwind_table again;
  if (!unwind_table_read(&copy, &written, &trial->arena, &again, &trial->error))
    return;
  vector_each (row, &table.rows)
    assert(unwind_states_equal(row->state, unwind_state_at(&again, row->location)));
}

static bool try_unwind(struct trial *trial) {
  struct frames frames;
  if (!frames_parse(trial->bytes, SECTION_ADDRESS, &trial->arena, &frames, &trial->error))
    return false;
  vector_each (fde, &frames.fdes)
    rewrite_program(trial, &frames, fde);
  return eh_frame_write(&frames, &(fde_vector){0}, 2 * (uint64_t)SECTION_ADDRESS,
                        &(struct buffer){.arena = &trial->arena}, &(fde_location_vector){0},
                        &trial->error);
}

static bool try_exceptions(struct trial *trial) {
  struct fde fde = {.size = FUNCTION_SIZE, .lsda = SECTION_ADDRESS};
  struct exception_table table;
  struct exception_table again;
  if (!exception_table_parse(trial->bytes, &fde, true, &trial->arena, &table, &trial->error))
    return false;
  struct buffer out = {.arena = &trial->arena};
  if (!exception_table_write(&table, &table.sites, &out, &(relative_field_vector){0}))
    return false;
  bool read =
      exception_table_parse(buffer_bytes(&out), &fde, true, &trial->arena, &again, &trial->error);
  assert(read && again.sites.count == table.sites.count && again.types.count == table.types.count);
  assert(bytes_equal(again.actions, table.actions));
  return read;
}

static bool try_map(struct trial *trial) {
  struct address_map map;
  if (!address_map_parse(trial->bytes, &trial->arena, &map, &trial->error))
    return false;
  struct map_index *index = map_index_build(&map, &trial->arena);
  vector_each (function, &map.functions) {
    const struct mapped_function *found;
    struct run run;
    uint64_t address = function->pieces[PIECE_HOT].address + function->pieces[PIECE_HOT].size / 2;
    if (map_index_find(index, address, &found, &run) ||
        map_index_peek(index, address, &found, &run))
      assert(address - run.address < run.size);
    clones_decode(function->clones, &trial->arena, &(clone_vector){0}, &trial->error);
  }
  return true;
}

// Uneven samples all over the code.
static struct counts invent_samples(struct trial *trial, const struct image *image) {
  struct counts counts = {0};
  uint64_t random = 0;
  vector_each (section, &image->sections)
    for (size_t offset = 0;
         section->header.sh_flags & SHF_EXECINSTR && offset < section->bytes.size;
         offset += 1 + next_random(&random) % SAMPLE_DISTANCE)
      vector_push(&trial->arena, &counts.samples,
                  {section->header.sh_addr + offset, 0, 1 + offset % SAMPLE_DISTANCE});
  count_vector_normalize(&counts.samples);
  return counts;
}

// All that is done with an image, from the ELF view to the verifier. A spare byte gives the mode.
static bool try_image(struct trial *trial) {
  static const enum mode modes[] = {MODE_SHUFFLE, MODE_INSTRUMENT, MODE_OPTIMIZE};
  struct image image;
  struct image_job job = {.image = &image,
                          .name = {as_file(trial), digest_of(trial->bytes)},
                          .root = "/dev/null", // Where no debug file is.
                          .path = "image",
                          .debug_output = -1};
  if (!image_open(job.name.path, &image, &trial->error))
    return false;
  struct counts counts = invent_samples(trial, &image);
  job.counts = &counts;
  job.recipe = default_recipe(modes[trial->bytes.data[EI_PAD] % COUNT_OF(modes)]);
  job.output = memfd_create("output", 0);
  job.output_path = arena_format(&trial->arena, "/proc/self/fd/%d", job.output);
  struct image_result result;
  rewrite_in_process(&job, &trial->arena, &result);
  close(job.output);
  image_close(&image);
  return result.status == STATUS_REWRITTEN;
}

static void open_subject(struct trial *trial, const char *name, struct image *image) {
  const char *path = arena_format(&trial->arena, "%s/subject/%s", getenv("FUZZ_SEEDS"), name);
  if (!image_open(path, image, &trial->error))
    abort();
}

// The input is a separate debug file, for a sound program and its output in $FUZZ_SEEDS.
static bool try_dwarf(struct trial *trial) {
  struct image source, program, output;
  if (!image_open(as_file(trial), &source, &trial->error))
    return false;
  open_subject(trial, "program", &program);
  open_subject(trial, "output", &output);
  struct address_map map;
  const struct dwarf_job job = {&source, NULL, &program, &map, true, 1};
  struct section_table table = {.arena = &trial->arena};
  bool updated = address_map_parse(image_section_named(&output, ADDRESS_MAP_SECTION)->bytes,
                                   &trial->arena, &map, &trial->error) &&
                 dwarf_update(&job, &table, &(struct dwarf_gaps){0}, &trial->error);
  image_close(&source);
  image_close(&program);
  image_close(&output);
  return updated && table.sections.count;
}

// perf.data, counts files and BOLT's texts are told apart by content.
static bool try_profile(struct trial *trial) {
  struct profile_file file = {.path = as_file(trial), .weight = 1};
  struct profile profile = {0};
  bool read = load_profiles(&(profile_file_vector){&file, 1, 0}, 1, &profile, &trial->error);
  profile_free(&profile);
  return read;
}

// The input is the body before compression, since hardly any change survives that.
static bool try_stored(struct trial *trial) {
  struct buffer file = {.arena = &trial->arena};
  buffer_append(&file, STORED_MAGIC, strlen(STORED_MAGIC));
  buffer_integer(&file, STORED_VERSION, sizeof(uint32_t));
  size_t room = ZSTD_compressBound(trial->bytes.size);
  uint8_t *packed = buffer_extend(&file, room);
  size_t size = ZSTD_compress(packed, room, trial->bytes.data, trial->bytes.size, 1);
  file.size -= room - size;
  struct profile profile = {0};
  bool read = stored_read(buffer_bytes(&file), &profile, &trial->error);
  profile_free(&profile);
  return read;
}

// As a frame, and as the payload of every kind of message.
static bool try_wire(struct trial *trial) {
  static const struct record_type *const types[] = {
      &hello_type,        &survey_request_type,  &survey_reply_type,  &scan_request_type,
      &scan_reply_type,   &rewrite_request_type, &rewrite_reply_type, &verify_request_type,
      &verify_reply_type, &outline_request_type, &outline_reply_type, &debug_request_type,
      &debug_reply_type};
  struct cursor cursor = cursor_over(trial->bytes, "frame");
  struct bytes header = cursor_bytes(&cursor, FRAME_HEADER_SIZE);
  struct frame frame;
  struct bytes payload = trial->bytes;
  if (header.size && frame_read_header(header.data, &frame, &trial->error)) {
    frame.stored = cursor_bytes(&cursor, frame.stored_size).data;
    payload = (struct bytes){frame.stored, frame.stored ? frame.stored_size : 0};
    if (frame.stored)
      frame_payload(&frame, &trial->arena, &payload, &trial->error);
  }
  bool any = false;
  for (size_t i = 0; i < COUNT_OF(types); i++)
    any |= record_unpack(types[i], payload, &trial->arena,
                         arena_array(&trial->arena, 1, types[i]->size), &trial->error);
  return any;
}

static bool try_manifest(struct trial *trial) {
  struct manifest manifest;
  return manifest_parse("manifest.json", trial->bytes, &trial->arena, &manifest, &trial->error);
}

static bool list_package(struct trial *trial, const struct package_format *format, const char *path,
                         struct extraction *extraction) {
  char tree[] = "/tmp/bfarm-fuzz.XXXXXX";
  if (!mkdtemp(tree))
    abort();
  *extraction = (struct extraction){tree, &trial->arena, .is_whole = true};
  bool listed =
      format->list(path, extraction, &trial->error) && extraction_finish(extraction, &trial->error);
  folder_remove(tree);
  return listed;
}

// Whatever can be listed and rebuilt must list again. Its first image is replaced by the input.
static bool try_package(struct trial *trial, const struct package_format *format) {
  struct extraction first, second;
  const char *path = as_file(trial);
  if (!list_package(trial, format, path, &first))
    return false;
  if (first.contents.images.count) {
    struct packed_image *image = first.contents.images.items;
    *image = (struct packed_image){image->path,         image->hard_links,
                                   image->size,         "0123456789abcdef",
                                   .replacement = path, .new_build_id = "fedcba9876543210"};
  }
  const struct rebuilding rebuilding = {.package = path,
                                        .contents = &first.contents,
                                        .version_suffix = "bfarm1",
                                        .threads = 1,
                                        .output = memfd_create("output", 0),
                                        .scratch = memfd_create("scratch", 0)};
  const char *output = arena_format(&trial->arena, "/proc/self/fd/%d", rebuilding.output);
  bool rebuilt = format->rebuild(&rebuilding, &trial->error);
  bool is_sound = !rebuilt || list_package(trial, format, output, &second);
  assert(is_sound);
  close(rebuilding.output);
  close(rebuilding.scratch);
  return rebuilt;
}

static bool try_rpm(struct trial *trial) {
  return try_package(trial, &rpm_format);
}

static void add_to_tar(struct archive *tar, const char *name, struct bytes content) {
  struct archive_entry *entry = archive_entry_new();
  archive_entry_set_pathname(entry, name);
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_entry_set_size(entry, (la_int64_t)content.size);
  archive_write_header(tar, entry);
  archive_write_data(tar, content.data, content.size);
  archive_entry_free(entry);
}

// The input is a layer, which an image has twice. Hardly any change would get past its digest.
static bool try_layer(struct trial *trial) {
  const char *digest = content_digest(trial->bytes, USUAL_ALGORITHM, &trial->arena);
  const char *config = arena_format(
      &trial->arena, "{\"architecture\": \"amd64\", \"rootfs\": {\"diff_ids\": [\"%s\", \"%s\"]}}",
      digest, digest);
  size_t room = trial->bytes.size + PACKAGE_BLOCK_SIZE;
  uint8_t *image = arena_array(&trial->arena, room, 1);
  size_t size = 0;
  struct archive *tar = archive_write_new();
  archive_write_set_format_ustar(tar);
  archive_write_open_memory(tar, image, room, &size);
  add_to_tar(tar, "layer", trial->bytes);
  add_to_tar(tar, "config", text_bytes(config));
  add_to_tar(tar, "manifest.json",
             text_bytes("[{\"Config\": \"config\", \"Layers\": [\"layer\", \"layer\"]}]"));
  archive_write_free(tar);
  trial->bytes = (struct bytes){image, size};
  return try_package(trial, &container_format);
}

bool fuzz_once(struct bytes bytes) {
  static const struct {
    const char *name;
    bool (*run)(struct trial *trial);
  } targets[] = {
      {"unwind", try_unwind},     {"exceptions", try_exceptions},
      {"map", try_map},           {"image", try_image},
      {"perf", try_profile},      {"profile", try_profile},
      {"stored", try_stored},     {"wire", try_wire},
      {"manifest", try_manifest}, {"dwarf", try_dwarf},
      {"rpm", try_rpm},           {"layer", try_layer},
  };
  const char *name = getenv("FUZZ_TARGET");
  for (size_t i = 0; name && i < COUNT_OF(targets); i++) {
    if (strcmp(name, targets[i].name) != 0)
      continue;
    struct trial trial = {bytes, .descriptor = -1};
    bool accepted = targets[i].run(&trial);
    if (trial.descriptor >= 0)
      close(trial.descriptor);
    arena_release(&trial.arena);
    return accepted;
  }
  fputs("FUZZ_TARGET names no target\n", stderr);
  abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_once((struct bytes){data, size});
  return 0;
}
