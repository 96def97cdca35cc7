#include "coordinator/source/package/shelf.h"

#include "common/wire/record.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/source/package/extract.h"

#define SHELF_NAME "unpacked"

enum {
  LISTING_SIZE_LIMIT = INT32_MAX,
};

// An item of a text_vector.
struct listed_text {
  const char *text;
};

RECORD_TYPE(listed_text, TEXT_FIELD(listed_text, text));
RECORD_TYPE(packed_image, TEXT_FIELD(packed_image, path),
            RECORDS_FIELD(packed_image, hard_links, listed_text_type),
            UNSIGNED_FIELD(packed_image, size), TEXT_FIELD(packed_image, build_id),
            UNSIGNED_FIELD(packed_image, is_debug_file));
RECORD_TYPE(packed_system, TEXT_FIELD(packed_system, name), TEXT_FIELD(packed_system, folder),
            UNSIGNED_FIELD(packed_system, runs_here),
            RECORDS_FIELD(packed_system, variables, listed_text_type),
            TEXT_FIELD(packed_system, working_folder), TEXT_FIELD(packed_system, user),
            BYTES_FIELD(packed_system, notes));
RECORD_TYPE(package_contents, TEXT_FIELD(package_contents, name),
            TEXT_FIELD(package_contents, architecture), TEXT_FIELD(package_contents, version),
            TEXT_FIELD(package_contents, declined),
            RECORDS_FIELD(package_contents, images, packed_image_type),
            RECORDS_FIELD(package_contents, systems, packed_system_type),
            RECORDS_FIELD(package_contents, warnings, listed_text_type));
RECORD_TYPE(extracted_file, TEXT_FIELD(extracted_file, path), PLAIN_FIELD(extracted_file, digest));
RECORD_TYPE(extraction, RECORD_FIELD(extraction, contents, package_contents_type),
            RECORDS_FIELD(extraction, files, extracted_file_type));

// Others stay out, since the files have the modes and owners that their packages chose.
bool shelf_open(struct shelf *shelf, const struct site *site, struct arena *arena,
                struct error *error) {
  shelf->folder = arena_format(arena, "%s/" SHELF_NAME "%s", site->folder,
                               part_suffix(site->turns.part, arena));
  shelf->layer_home = arena_format(arena, "%s/" SHELF_NAME ".laid%s", site->folder,
                                   part_suffix(site->turns.part, arena));
  if (!shelf->is_whole)
    folder_remove(shelf->layer_home);
  return folder_make(shelf->folder, error) &&
         (!chmod(shelf->folder, S_IRWXU) ||
          fail_errno(error, "cannot set the mode of %s", shelf->folder));
}

static const char *name_for(const struct shelf *shelf, const struct package_file *package,
                            struct arena *arena) {
  struct buffer key = {.arena = arena};
  const struct digest digests[] = {shelf->own_build, package->digest};
  buffer_append(&key, digests, sizeof digests);
  buffer_uleb(&key, shelf->is_whole);
  buffer_text(&key, package->name);
  return digest_name(arena, digest_of(buffer_bytes(&key)));
}

// Nothing on the shelf is synced, so a failure of the machine may have left any part of it empty.
static bool files_are_intact(const char *tree, const struct extraction *stored,
                             struct arena *scratch) {
  struct digest digest;
  struct error ignored;
  vector_each (file, &stored->files)
    if (!file_digest_at(path_join(scratch, tree, file->path), &digest, &ignored) ||
        !digest_equal(digest, file->digest))
      return false;
  return true;
}

static bool read_listing(const char *path, struct arena *scratch, struct extraction *stored) {
  struct bytes bytes;
  struct error ignored;
  return file_read(scratch, path, LISTING_SIZE_LIMIT, &bytes, &ignored) &&
         record_unpack_sealed(&extraction_type, bytes, scratch, stored);
}

static bool write_listing(const char *path, const struct extraction *extraction,
                          struct arena *scratch, struct error *error) {
  struct buffer listing = {.arena = scratch};
  record_pack_sealed(&extraction_type, extraction, &listing);
  return file_replace(path, buffer_bytes(&listing), error);
}

// The list of all files is not worth keeping in memory for the whole batch.
static bool keep_contents(const struct package_contents *contents, struct arena *scratch,
                          struct arena *arena, struct package_contents *kept, struct error *error) {
  struct buffer packed = {.arena = scratch};
  record_pack(&package_contents_type, contents, &packed);
  return record_unpack(&package_contents_type, buffer_bytes(&packed), arena, kept, error);
}

bool shelf_take(const struct shelf *shelf, const struct package_file *package, struct arena *arena,
                struct shelved_package *shelved, struct error *error) {
  struct arena scratch = {0};
  *shelved =
      (struct shelved_package){.name = arena_text(arena, name_for(shelf, package, &scratch))};
  const char *place = path_join(&scratch, shelf->folder, shelved->name);
  const char *listing = path_join(&scratch, place, "listing");
  shelved->tree = path_join(arena, place, "files");
  struct extraction extraction = {0};
  bool is_there = read_listing(listing, &scratch, &extraction) &&
                  files_are_intact(shelved->tree, &extraction, &scratch);
  if (!is_there) {
    folder_remove(place);
    extraction = (struct extraction){shelved->tree, &scratch, .is_whole = shelf->is_whole};
    is_there = folder_make(shelved->tree, error) &&
               package->format->list(package->path, &extraction, error) &&
               extraction_finish(&extraction, error) &&
               write_listing(listing, &extraction, &scratch, error);
  }
  if (!is_there)
    folder_remove(place);
  bool taken =
      is_there && keep_contents(&extraction.contents, &scratch, arena, &shelved->contents, error);
  arena_release(&scratch);
  return taken;
}

// "-of-8" for a part of 8, or "".
static const char *division_of(const char *name) {
  const char *division = strstr(name, "-of-");
  return division ? division : "";
}

void shelf_tidy(const struct shelf *shelf, text_vector *names) {
  struct arena arena = {0};
  text_vector present;
  texts_sort(names);
  folder_list(&arena, shelf->folder, &present);
  vector_each (name, &present)
    if (!texts_contain(names, *name))
      folder_remove(path_join(&arena, shelf->folder, *name));
  const char *parent = path_folder(&arena, shelf->folder);
  folder_list(&arena, parent, &present);
  vector_each (name, &present)
    if (bytes_start_with(text_bytes(*name), SHELF_NAME) &&
        strcmp(division_of(*name), division_of(path_name(shelf->folder))) != 0)
      folder_remove(path_join(&arena, parent, *name));
  arena_release(&arena);
}
