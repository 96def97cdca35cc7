#include "coordinator/source/rpm/reader.h"

#include <archive.h>
#include <endian.h>
#include <fcntl.h>
#include <pthread.h>
#include <rpm/rpmarchive.h>
#include <rpm/rpmlog.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/source/rpm/seal.h"
#include "coordinator/source/rpm/sum.h"

enum {
  TAG_ENTRY_SIZE = 16,
  LARGEST_HEADER = 256 << 20, // librpm's limit.
};

struct header_start {
  uint8_t magic[sizeof rpm_header_magic];
  uint32_t tag_count; // Big-endian, like the next.
  uint32_t data_size;
};

// Distributions use the highest levels, which take many times as long.
static const struct compression compressions[] = {
    {"gzip", ARCHIVE_FILTER_GZIP, "6", 0},  {"bzip2", ARCHIVE_FILTER_BZIP2, "9", 0},
    {"xz", ARCHIVE_FILTER_XZ, "3", 2},      {"lzma", ARCHIVE_FILTER_LZMA, "3", 0},
    {"zstd", ARCHIVE_FILTER_ZSTD, "10", 1},
};
static const struct compression no_compression = {"ufdio", ARCHIVE_FILTER_NONE, NULL, 0};

// These two settings are all that bfarm touches of librpm's global state.
static void prepare_library(void) {
  rpmlogSetMask(RPMLOG_MASK(RPMLOG_EMERG));
  rpmInitCrypto();
}

static bool open_file(struct rpm_reader *reader, const char *path, struct error *error) {
  struct stat status;
  reader->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (reader->descriptor < 0 || fstat(reader->descriptor, &status))
    return fail_errno(error, "cannot open");
  reader->size = (uint64_t)status.st_size;
  return true;
}

static bool read_part(struct rpm_reader *reader, const char *part, uint64_t start, void *room,
                      size_t size, struct error *error) {
  return start + size <= reader->size ? read_exactly(reader->descriptor, start, room, size, error)
                                      : fail(error, DAMAGED "it ends within its %s", part);
}

// headerRead() would not say what is wrong, and leaks what it cannot import.
static Header read_header(struct rpm_reader *reader, const char *part, uint64_t start,
                          uint64_t *end, struct error *error) {
  struct header_start first;
  if (!read_part(reader, part, start, &first, sizeof first, error))
    return NULL;
  uint64_t size = sizeof first - sizeof first.magic +
                  (uint64_t)be32toh(first.tag_count) * TAG_ENTRY_SIZE + be32toh(first.data_size);
  *end = start + sizeof first.magic + size;
  Header header = NULL;
  if (!memcmp(first.magic, rpm_header_magic, sizeof first.magic) && size <= LARGEST_HEADER) {
    void *data = allocate_zeroed(size);
    bool is_read = read_part(reader, part, *end - size, data, size, error);
    header = is_read ? headerImport(data, (unsigned)size, HEADERIMPORT_COPY) : NULL;
    free(data);
    if (!is_read)
      return NULL;
  }
  if (!header)
    error_set(error, DAMAGED "its %s is malformed", part);
  return header;
}

static bool check_names(Header header, struct error *error) {
  static const rpmTagVal tags[] = {RPMTAG_NAME, RPMTAG_VERSION, RPMTAG_RELEASE, RPMTAG_ARCH};
  for (size_t i = 0; i < COUNT_OF(tags); i++) {
    const char *text = headerGetString(header, tags[i]);
    if (!text || !*text || strpbrk(text, tags[i] == RPMTAG_NAME ? "/ \n" : "/ \n-"))
      return fail(error, DAMAGED "it lacks a valid name, version, release or architecture");
  }
  return true;
}

bool rpm_open(struct rpm_reader *reader, const char *path, struct error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_library);
  *reader = (struct rpm_reader){0};
  if (!open_file(reader, path, error) ||
      !read_part(reader, "lead", 0, reader->lead, LEAD_SIZE, error))
    return false;
  uint64_t end = 0;
  reader->signature = read_header(reader, "signature header", LEAD_SIZE, &end, error);
  if (!reader->signature)
    return false;
  reader->header_start = align_up(end, HEADER_ALIGNMENT);
  reader->header =
      read_header(reader, "header", reader->header_start, &reader->payload_start, error);
  return reader->header && seal_check_header(reader, error) && check_names(reader->header, error);
}

void rpm_close(struct rpm_reader *reader) {
  rpmfiFree(reader->payload);
  rpmfilesFree(reader->table);
  headerFree(reader->header);
  headerFree(reader->signature);
  if (reader->stream)
    Fclose(reader->stream);
  if (reader->descriptor >= 0)
    close(reader->descriptor);
  arena_release(&reader->arena);
}

// A header that names no compressor stands for gzip, or for none.
static bool find_compression(struct rpm_reader *reader, struct error *error) {
  const char *name = headerGetString(reader->header, RPMTAG_PAYLOADCOMPRESSOR);
  char first = 0;
  if (!name && pread(reader->descriptor, &first, 1, (off_t)reader->payload_start) && first == '0') {
    reader->compression = &no_compression;
    return true;
  }
  for (size_t i = 0; i < COUNT_OF(compressions); i++)
    if (!strcmp(compressions[i].name, name ? name : "gzip"))
      reader->compression = &compressions[i];
  return reader->compression || fail(error, "its payload has an unknown compressor, %s", name);
}

static bool read_file_list(struct rpm_reader *reader, struct error *error) {
  Header header = reader->header;
  reader->algorithm = headerIsEntry(header, RPMTAG_FILEDIGESTALGO)
                          ? (int)headerGetNumber(header, RPMTAG_FILEDIGESTALGO)
                          : SUM_MD5;
  if (!sum_is_available(reader->algorithm))
    return fail(error, "this machine's librpm lacks digest algorithm %d, which its files have",
                reader->algorithm);
  if (!files_check_columns(reader->signature, header, error))
    return false;
  // Each flag leaves a column unread. librpm trusts what it finds in some, such as a signature's
  // length.
  rpmfiFlags wanted = RPMFI_NOFILEMODES | RPMFI_NOFILESIZES | RPMFI_NOFILEFLAGS |
                      RPMFI_NOFILEINODES | RPMFI_NOFILEUSER | RPMFI_NOFILEGROUP |
                      RPMFI_NOFILEMTIMES | RPMFI_NOFILERDEVS;
  reader->table = rpmfilesNew(NULL, header, RPMTAG_BASENAMES, RPMFI_KEEPHEADER | ~wanted);
  if (!reader->table)
    return fail(error, DAMAGED "its list of files is malformed");
  return files_read(header, reader->table, &reader->arena, &reader->files, error);
}

// Fopen() would take some names for URLs.
static bool open_stream(struct rpm_reader *reader, struct error *error) {
  if (lseek(reader->descriptor, (off_t)reader->payload_start, SEEK_SET) >= 0)
    reader->stream = fdDup(reader->descriptor);
  return (reader->stream && !fcntl(Fileno(reader->stream), F_SETFD, FD_CLOEXEC)) ||
         fail_errno(error, "cannot read");
}

bool rpm_open_payload(struct rpm_reader *reader, struct error *error) {
  if (!find_compression(reader, error) || !read_file_list(reader, error) ||
      !open_stream(reader, error))
    return false;
  reader->has_come = arena_new_array(&reader->arena, bool, reader->files.count);
  const char *mode = arena_format(&reader->arena, "r.%s", reader->compression->name);
  FD_t plain = Fdopen(reader->stream, mode);
  if (plain)
    reader->payload = rpmfiNewArchiveReader(plain, reader->table, RPMFI_ITER_READ_ARCHIVE);
  return reader->payload || fail(error, "librpm cannot open its payload");
}

static bool check_completeness(struct rpm_reader *reader, struct error *error) {
  vector_each (file, &reader->files)
    if (S_ISREG(file->mode) && !file->is_ghost && !reader->has_come[file->origin])
      return fail(error, DAMAGED "its payload lacks %s", file->path);
  return true;
}

bool rpm_next(struct rpm_reader *reader, const struct rpm_file **file, struct error *error) {
  *file = NULL;
  while (!*file) {
    int row = rpmfiNext(reader->payload);
    if (row == RPMERR_ITER_END)
      return check_completeness(reader, error);
    if (row == RPMERR_MISSING_FILE)
      return check_completeness(reader, error) &&
             fail(error, DAMAGED "its payload lacks a folder or a link");
    if (row == RPMERR_UNMAPPED_FILE)
      return fail(error, DAMAGED "its payload has a file that its header does not list");
    if (row < 0 || (size_t)row >= reader->files.count)
      return fail(error, DAMAGED "its payload is malformed, or ends early");
    reader->current = &reader->files.items[row];
    if (reader->has_come[row])
      return fail(error, DAMAGED "its payload has %s twice", reader->current->path);
    reader->has_come[row] = true;
    if (rpmfiArchiveHasContent(reader->payload) && !reader->current->is_ghost)
      *file = reader->current;
  }
  reader->left = reader->current->size;
  return true;
}

bool rpm_read(struct rpm_reader *reader, uint8_t *room, size_t size, struct bytes *bytes,
              struct error *error) {
  *bytes = (struct bytes){room, min_u64(size, reader->left)};
  reader->left -= bytes->size;
  return !bytes->size ||
         (size_t)rpmfiArchiveRead(reader->payload, room, bytes->size) == bytes->size ||
         fail(error, DAMAGED "its payload breaks off within %s", reader->current->path);
}
