#include "coordinator/source/rpm/rpm.h"

#include <grp.h>
#include <pwd.h>
#include <strings.h>

#include "coordinator/source/package/extract.h"
#include "coordinator/source/rpm/release.h"
#include "coordinator/source/rpm/seal.h"
#include "coordinator/source/rpm/sum.h"

enum {
  LEAD_VERSION_OF_FORMAT_6 = 4,
  ACCOUNT_SIZE_LIMIT = 16 << 10,
};

struct unpacker {
  struct rpm_reader reader;
  struct extraction *extraction;
  struct sum sum; // Of what has been read of the current file.
  struct error *error;
};

// A package names its owners. As for rpm, one that this machine does not know is root.
static uid_t user_named(const char *name) {
  char room[ACCOUNT_SIZE_LIMIT];
  struct passwd entry, *found = NULL;
  if (name && strcmp(name, "root") != 0)
    getpwnam_r(name, &entry, room, sizeof room, &found);
  return found ? found->pw_uid : 0;
}

static gid_t group_named(const char *name) {
  char room[ACCOUNT_SIZE_LIMIT];
  struct group entry, *found = NULL;
  if (name && strcmp(name, "root") != 0)
    getgrnam_r(name, &entry, room, sizeof room, &found);
  return found ? found->gr_gid : 0;
}

static bool read_and_sum(void *context, uint8_t *room, size_t size, struct bytes *bytes,
                         struct error *error) {
  struct unpacker *unpacker = context;
  if (!rpm_read(&unpacker->reader, room, size, bytes, error))
    return false;
  sum_add(&unpacker->sum, *bytes);
  return true;
}

static bool hand_over(struct unpacker *unpacker, const struct rpm_file *file, const char *same_as) {
  rpmfiles table = unpacker->reader.table;
  int row = (int)file->origin;
  bool has_owners = unpacker->extraction->is_whole;
  const struct packed_file packed = {.name = file->path,
                                     .size = S_ISREG(file->mode) && !same_as ? file->size : 0,
                                     .mode = file->mode,
                                     .user = has_owners ? user_named(rpmfilesFUser(table, row)) : 0,
                                     .group =
                                         has_owners ? group_named(rpmfilesFGroup(table, row)) : 0,
                                     .modified = rpmfilesFMtime(table, row),
                                     .target = S_ISLNK(file->mode) ? file->target : NULL,
                                     .same_as = same_as,
                                     .read = read_and_sum,
                                     .context = unpacker};
  bool taken = false;
  return extract_file(unpacker->extraction, &packed, &taken, unpacker->error);
}

// rpm refuses to install a file that does not match its digest.
static bool unpack_content(struct unpacker *unpacker, const struct rpm_file *file) {
  uint8_t room[PACKAGE_BLOCK_SIZE];
  struct bytes bytes;
  unpacker->sum = sum_begin(unpacker->reader.algorithm);
  bool sound = hand_over(unpacker, file, NULL);
  while (sound && unpacker->reader.left)
    sound = read_and_sum(unpacker, room, sizeof room, &bytes, unpacker->error);
  const char *digest = sum_end_hex(&unpacker->sum, &unpacker->reader.arena);
  return sound && (!*file->digest || !strcasecmp(file->digest, digest) ||
                   fail(unpacker->error, DAMAGED "%s does not match its digest", file->path));
}

// It goes by the first of its names, and the others are links to that.
static bool unpack_regular_file(struct unpacker *unpacker, uint32_t row) {
  struct rpm_reader *reader = &unpacker->reader;
  address_vector names = files_hard_links(reader->table, row, &reader->arena);
  const struct rpm_file *first = &reader->files.items[names.items[0]];
  vector_each (name, &names)
    if (reader->files.items[*name].size != first->size)
      return fail(unpacker->error, DAMAGED "the hard links to %s differ in size", first->path);
  bool sound = unpack_content(unpacker, first);
  for (size_t i = 1; sound && i < names.count; i++)
    sound = hand_over(unpacker, &reader->files.items[names.items[i]], first->path);
  return sound;
}

static bool unpack_files(struct unpacker *unpacker) {
  vector_each (file, &unpacker->reader.files)
    if (!S_ISREG(file->mode) && !file->is_ghost && !hand_over(unpacker, file, NULL))
      return false;
  for (const struct rpm_file *file; rpm_next(&unpacker->reader, &file, unpacker->error);)
    if (!file || !unpack_regular_file(unpacker, file->origin))
      return !file;
  return false;
}

static bool is_installed_side_by_side(struct rpm_reader *reader) {
  text_vector names = tag_texts(reader->header, RPMTAG_PROVIDENAME, &reader->arena);
  vector_each (name, &names)
    if (bytes_start_with(text_bytes(*name), "installonlypkg(") ||
        !strcmp(*name, "multiversion(kernel)"))
      return true;
  return false;
}

static const char *reason_to_decline(struct rpm_reader *reader) {
  const char *format = headerGetString(reader->header, RPMTAG_PAYLOADFORMAT);
  if (format && !strcmp(format, "drpm"))
    return DELTA_REASON;
  if (reader->lead[LEAD_VERSION] >= LEAD_VERSION_OF_FORMAT_6)
    return "it is in RPM's format 6, and bfarm writes only format 4";
  if (headerIsEntry(reader->header, RPMTAG_OLDFILENAMES))
    return "it lists its files as RPM 3 did, and bfarm writes only format 4";
  if (is_installed_side_by_side(reader))
    return "dnf installs its releases side by side, so a new one would conflict with the original";
  return NULL;
}

static bool unpack(struct unpacker *unpacker) {
  struct rpm_reader *reader = &unpacker->reader;
  struct package_contents *contents = &unpacker->extraction->contents;
  struct arena *arena = unpacker->extraction->arena;
  contents->name = arena_text(arena, headerGetString(reader->header, RPMTAG_NAME));
  contents->architecture = arena_text(arena, headerGetString(reader->header, RPMTAG_ARCH));
  contents->version = release_full_version(reader->header, arena);
  contents->declined = reason_to_decline(reader);
  return contents->declined ||
         (seal_check_payload(reader, unpacker->error) &&
          rpm_open_payload(reader, unpacker->error) && unpack_files(unpacker));
}

bool rpm_list(const char *package, struct extraction *extraction, struct error *error) {
  struct unpacker unpacker = {.extraction = extraction, .error = error};
  bool listed = rpm_open(&unpacker.reader, package, error) && unpack(&unpacker);
  rpm_close(&unpacker.reader);
  return listed;
}
