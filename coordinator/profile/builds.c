#include "coordinator/profile/builds.h"

#include <limits.h>
#include <stdlib.h>

#include "coordinator/files/path.h"
#include "coordinator/profile/formats/bolt.h"
#include "coordinator/profile/translate.h"

bool fits_well_enough(uint64_t placed, uint64_t recorded) {
  const uint64_t least_share_inverted = 5;
  return multiply_saturating(placed, least_share_inverted) >= recorded;
}

static uint64_t address_of_offset(const void *context, uint64_t offset) {
  const struct image *image = context;
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
        offset - segment->p_offset < segment->p_filesz)
      return offset - segment->p_offset + segment->p_vaddr;
  return 0;
}

static uint64_t address_if_code(const void *context, uint64_t address) {
  const struct image *image = context;
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
        address - segment->p_vaddr < segment->p_filesz)
      return address;
  return 0;
}

struct counts counts_in_image(const struct recording *recording, const struct image *image,
                              struct arena *arena) {
  if (recording->space == SPACE_SYMBOLS)
    return fdata_resolve(recording, image, arena);
  bool offsets = recording->space == SPACE_FILE_OFFSETS;
  return counts_remap(recording->counts, offsets ? address_of_offset : address_if_code, image,
                      arena);
}

static bool give_up(const struct build_search *search, const char *path, struct error *error) {
  if (search->mishap && is_mishap(error->cause)) {
    error_prefix(error, "%s", path);
    *search->mishap = *error;
  }
  return false;
}

// Paths come from profiles, and merely opening a device can have effects.
static bool open_regular(const struct build_search *search, const char *path, struct image *image) {
  struct stat status;
  struct error error = {0};
  return ((!stat(path, &status) || fail_errno(&error, "cannot read")) && S_ISREG(status.st_mode) &&
          image_open(path, image, &error)) ||
         give_up(search, path, &error);
}

static bool has_digest(const struct build_search *search, const char *path,
                       const struct image *image, struct digest wanted) {
  struct digest digest;
  struct error error;
  return file_digest(image->file.descriptor, &digest, &error) ? digest_equal(digest, wanted)
                                                              : give_up(search, path, &error);
}

static bool is_build_of(const struct build_search *search, const char *path,
                        const struct recording *recording, bool path_fits) {
  struct image image;
  if (!open_regular(search, path, &image))
    return false;
  bool same = path_fits;
  if (recording->build_id.size)
    same = same_build_id(recording->build_id, image.build_id);
  else if (recording_has_digest(recording))
    same = has_digest(search, path, &image, recording->digest);
  image_close(&image);
  return same;
}

static const char *find_among_given(const struct build_search *search,
                                    const struct recording *recording) {
  vector_each (given, &search->given) {
    bool path_fits = !recording->paths.count && search->given.count == 1;
    vector_each (path, &recording->paths)
      path_fits |= !strcmp(path_name(*path), path_name(*given));
    if (is_build_of(search, *given, recording, path_fits))
      return *given;
  }
  return NULL;
}

static const char *find_by_path(const struct build_search *search, const char *path,
                                const struct recording *recording, struct arena *arena) {
  if (path[0] != '/')
    return NULL;
  if (is_build_of(search, path, recording, true))
    return path;
  // With nothing to check a file by, only the recorded path itself will do.
  if (!recording->build_id.size && !recording_has_digest(recording))
    return NULL;
  vector_each (tree, &search->trees) {
    for (const char *tail = path; tail; tail = strchr(tail + 1, '/')) {
      const char *candidate = path_join(arena, *tree, tail + 1);
      if (is_build_of(search, candidate, recording, false))
        return candidate;
    }
  }
  return NULL;
}

// `perf record` links or copies there every file that got a sample.
static const char *find_in_perf_cache(const struct build_search *search,
                                      const struct recording *recording, struct arena *arena) {
  const char *folder = getenv("PERF_BUILDID_DIR");
  const char *home = getenv("HOME");
  if (!recording->build_id.size || (!folder && !home))
    return NULL;
  const char *id = bytes_to_hex(arena, recording->build_id);
  const char *path = arena_format(arena, "%s/.build-id/%.2s/%s/elf",
                                  folder ? folder : path_join(arena, home, ".debug"), id, id + 2);
  return is_build_of(search, path, recording, false) ? path : NULL;
}

static const char *ask_finder(const struct build_search *search,
                              const struct recording *recording) {
  if (!search->finder.find || (!recording->build_id.size && !recording_has_digest(recording)))
    return NULL;
  struct error mishap = {0};
  const char *path = search->finder.find(search->finder.context, recording, &mishap);
  if (search->mishap && mishap.cause)
    *search->mishap = mishap;
  return path && is_build_of(search, path, recording, false) ? path : NULL;
}

static const char *find_file(const struct build_search *search, const struct recording *recording,
                             struct arena *arena) {
  const char *found = find_among_given(search, recording);
  for (size_t i = 0; !found && i < recording->paths.count; i++)
    found = find_by_path(search, recording->paths.items[i], recording, arena);
  return found ? found : find_in_perf_cache(search, recording, arena);
}

// A finder's path may be one of /proc's links to an open file, which realpath() would spoil.
const char *find_build(const struct build_search *search, const struct recording *recording,
                       struct arena *arena) {
  const char *found = search->finder.is_alone ? NULL : find_file(search, recording, arena);
  char absolute[PATH_MAX];
  return found && realpath(found, absolute) ? arena_text(arena, absolute)
                                            : ask_finder(search, recording);
}

bool is_among_images(const struct build_search *search, const struct recording *recording,
                     const text_vector *images) {
  struct arena scratch = {0};
  bool found = false;
  vector_each (path, &recording->paths)
    for (const char *tail = strchr(*path, '/'); tail && !found; tail = strchr(tail + 1, '/'))
      found = texts_contain(images, tail + 1) &&
              is_build_of(search, path_join(&scratch, search->trees.items[0], tail + 1), recording,
                          false);
  arena_release(&scratch);
  return found;
}

static void locate(struct recording *recording, const struct build_search *search) {
  struct arena scratch = {0};
  const char *found = find_build(search, recording, &scratch);
  recording->build_path = found ? arena_text(&recording->arena, found) : NULL;
  arena_release(&scratch);
}

static void bind_to_image(struct recording *recording, const struct image *image) {
  if (recording->space != SPACE_ADDRESSES)
    recording->counts = counts_in_image(recording, image, &recording->arena);
  recording->space = SPACE_ADDRESSES;
  recording->build_id = bytes_copy(&recording->arena, image->build_id);
  struct error ignored;
  if (!image->build_id.size)
    file_digest(image->file.descriptor, &recording->digest, &ignored);
  if (!recording->paths.count)
    vector_push(&recording->arena, &recording->paths, recording->build_path);
}

// On a host, perf may give a file in a chroot the build-id of the host's file at the same path.
// Binding to that would drop what does not fit, and make the rest seem to be all.
static bool was_recorded_on(const struct recording *recording, const struct image *image) {
  if (recording->space != SPACE_FILE_OFFSETS)
    return true;
  struct arena scratch = {0};
  struct counts placed = counts_in_image(recording, image, &scratch);
  bool fits = fits_well_enough(counts_weight(&placed), counts_weight(&recording->counts));
  arena_release(&scratch);
  return fits;
}

static void resolve_output(struct profile *profile, struct recording *recording,
                           const struct image *image, const struct build_search *search) {
  bind_to_image(recording, image);
  struct error error;
  struct recording *original = translate_recording(recording, image, &error);
  if (!original) {
    profile_warn(profile, "%s: %s", recording->build_path, error.text);
    profile_add(profile, recording);
    return;
  }
  locate(original, search);
  original->output_path = arena_text(&original->arena, recording->build_path);
  recording_free(recording);
  profile_add(profile, original);
}

void resolve_builds(struct profile *profile, const struct build_search *search, bool adopt) {
  recording_vector recordings = profile_take(profile);
  vector_each (each, &recordings) {
    struct recording *recording = *each;
    bool identified = recording->build_id.size || recording_has_digest(recording);
    if (!recording->functions.count && (recording->paths.count || identified || adopt))
      locate(recording, search);
    struct image image;
    if (!recording->build_path || !open_regular(search, recording->build_path, &image)) {
      profile_add(profile, recording);
      continue;
    }
    if (!was_recorded_on(recording, &image)) {
      recording->build_path = NULL;
      recording->is_misnamed = true;
      profile_add(profile, recording);
    } else if (image_section_named(&image, ADDRESS_MAP_SECTION)) {
      resolve_output(profile, recording, &image, search);
    } else {
      if (identified || adopt)
        bind_to_image(recording, &image);
      profile_add(profile, recording);
    }
    image_close(&image);
  }
  profile_settle(profile);
}
