#include "coordinator/store/cache.h"

#include <fcntl.h>
#include <lz4.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "common/base/file.h"
#include "common/base/numbers.h"
#include "common/base/parallel.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/store/ownership/mark.h"
#include "coordinator/store/result.h"

#define ENTRY_MAGIC "BFCACHE1"
#define DRAFT_PREFIX "draft-"

enum {
  BLOCK_SIZE = 128 << 10,
  PACKED_BLOCK_SIZE = LZ4_COMPRESSBOUND(BLOCK_SIZE),
  ACCELERATION = 12, // Code compresses slowly, and not much better without it.
  LARGEST_RESULT = 1 << 30,
  DRAFT_LIFE_SECONDS = 3600, // An older draft was left by a run that died.
  DISK_BLOCK = 4096,
};

// An entry is this header, the packed result, and the blocks of the output and of its debug file.
struct entry_header {
  char magic[sizeof ENTRY_MAGIC - 1];
  struct digest key;
  struct digest result_digest;
  uint64_t result_size;
};

// A file's blocks end with one of size zero, which the file's digest follows.
struct block_header {
  uint32_t packed_size;
  uint32_t is_difference; // The block was XORed with the input's bytes at the same offset.
};

// The folder is the user's choice, and may hold other things.
static const struct mark entry_mark = {"an entry", .start = ENTRY_MAGIC};

// An entry being read or written.
struct stream {
  int descriptor;
  uint64_t offset;
  struct arena arena;
  uint64_t *block;
  uint64_t *base;
  char *packed;
};

static const char *entry_path(const struct cache *cache, struct digest key, struct arena *arena) {
  return path_join(arena, cache->folder, digest_name(arena, key));
}

static void make_block_buffers(struct stream *stream) {
  stream->block = arena_array(&stream->arena, BLOCK_SIZE, 1);
  stream->base = arena_array(&stream->arena, BLOCK_SIZE, 1);
  stream->packed = arena_array(&stream->arena, PACKED_BLOCK_SIZE, 1);
}

static void close_stream(struct stream *stream) {
  if (stream->descriptor >= 0)
    close(stream->descriptor);
  arena_release(&stream->arena);
}

static bool take(struct stream *stream, void *data, size_t size) {
  stream->offset += size;
  return pread(stream->descriptor, data, size, (off_t)(stream->offset - size)) == (ssize_t)size;
}

static bool put(struct stream *stream, const void *data, size_t size, struct error *error) {
  stream->offset += size;
  return file_write_at(stream->descriptor, stream->offset - size, (struct bytes){data, size},
                       error);
}

// False unless the input has a whole block there.
static bool read_base(struct stream *stream, int input, uint64_t offset) {
  return input >= 0 && pread(input, stream->base, BLOCK_SIZE, (off_t)offset) == BLOCK_SIZE;
}

static bool resembles_base(const struct stream *stream) {
  enum {
    WORDS = BLOCK_SIZE / sizeof(uint64_t),
    STRIDE = 61
  };
  size_t equal = 0;
  for (size_t i = 0; i < WORDS; i += STRIDE)
    equal += stream->block[i] == stream->base[i];
  return equal > WORDS / STRIDE / 2;
}

static void apply_base(uint64_t *restrict block, const uint64_t *restrict base) {
  for (size_t i = 0; i < BLOCK_SIZE / sizeof *block; i++)
    block[i] ^= base[i];
}

// Blocks are compressed side by side, each lane with the buffers of a stream of its own.
struct storing {
  struct stream *entry;
  int file;
  int input;
  uint64_t size;
  XXH3_state_t digest;
  struct stream lanes[MOST_LANES];
  struct block_header headers[MOST_LANES];
};

static size_t block_size(const struct storing *storing, size_t block) {
  return min_u64(storing->size - block * BLOCK_SIZE, BLOCK_SIZE);
}

static bool pack_block(void *context, size_t block, unsigned lane, struct error *error) {
  struct storing *storing = context;
  struct stream *own = &storing->lanes[lane];
  struct block_header *header = &storing->headers[lane];
  if (!own->block)
    make_block_buffers(own);
  size_t size = block_size(storing, block);
  ssize_t got = pread(storing->file, own->block, size, (off_t)(block * BLOCK_SIZE));
  if (got != (ssize_t)size)
    return got < 0 ? fail_errno(error, "cannot read") : fail(error, "the output became shorter");
  header->is_difference = read_base(own, storing->input, block * BLOCK_SIZE) && resembles_base(own);
  if (header->is_difference)
    apply_base(own->base, own->block);
  header->packed_size =
      (uint32_t)LZ4_compress_fast((const char *)(header->is_difference ? own->base : own->block),
                                  own->packed, (int)size, PACKED_BLOCK_SIZE, ACCELERATION);
  return true;
}

static bool put_block(void *context, size_t block, unsigned lane, struct error *error) {
  struct storing *storing = context;
  const struct stream *own = &storing->lanes[lane];
  const struct block_header *header = &storing->headers[lane];
  XXH3_128bits_update(&storing->digest, own->block, block_size(storing, block));
  return put(storing->entry, header, sizeof *header, error) &&
         put(storing->entry, own->packed, header->packed_size, error);
}

static bool store_file(struct stream *stream, int file, int input, unsigned threads,
                       struct error *error) {
  struct stat status;
  if (fstat(file, &status))
    return fail_errno(error, "cannot read");
  struct storing storing = {
      .entry = stream, .file = file, .input = input, .size = (uint64_t)status.st_size};
  XXH3_128bits_reset(&storing.digest);
  const struct parallel_work work = {align_up(storing.size, BLOCK_SIZE) / BLOCK_SIZE, &storing,
                                     pack_block, put_block};
  bool stored = parallel_run(threads, &work, error);
  for (size_t lane = 0; lane < MOST_LANES; lane++)
    arena_release(&storing.lanes[lane].arena);
  struct block_header end = {0};
  XXH128_hash_t hash = XXH3_128bits_digest(&storing.digest);
  struct digest digest = {hash.low64, hash.high64};
  return stored && put(stream, &end, sizeof end, error) &&
         put(stream, &digest, sizeof digest, error);
}

static bool restore_file(struct stream *stream, int file, int input) {
  struct error ignored;
  for (uint64_t offset = 0;;) {
    struct block_header header;
    if (!take(stream, &header, sizeof header) || header.packed_size > PACKED_BLOCK_SIZE ||
        !take(stream, stream->packed, header.packed_size))
      return false;
    if (!header.packed_size)
      break;
    int size = LZ4_decompress_safe(stream->packed, (char *)stream->block, (int)header.packed_size,
                                   BLOCK_SIZE);
    if (size <= 0 || (header.is_difference && !read_base(stream, input, offset)))
      return false;
    if (header.is_difference)
      apply_base(stream->block, stream->base);
    if (!file_write_at(file, offset, (struct bytes){(const uint8_t *)stream->block, (size_t)size},
                       &ignored))
      return false;
    offset += (uint64_t)size;
  }
  struct digest stored;
  struct digest actual;
  return take(stream, &stored, sizeof stored) && file_digest(file, &actual, &ignored) &&
         digest_equal(stored, actual);
}

// Leaves the stream at the first block.
static bool open_entry(const struct cache *cache, struct digest key, struct stream *stream,
                       struct arena *arena, struct image_result *result) {
  *stream = (struct stream){.descriptor = -1};
  if (cache->capacity)
    stream->descriptor =
        open(entry_path(cache, key, &stream->arena), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  struct entry_header header;
  if (stream->descriptor < 0 || !take(stream, &header, sizeof header) ||
      memcmp(header.magic, ENTRY_MAGIC, sizeof header.magic) != 0 ||
      !digest_equal(header.key, key) || header.result_size > LARGEST_RESULT)
    return false;
  uint8_t *data = arena_array(&stream->arena, header.result_size, 1);
  struct bytes packed = {data, header.result_size};
  return take(stream, data, packed.size) && digest_equal(digest_of(packed), header.result_digest) &&
         image_result_unpack(packed, arena, result);
}

bool cache_find(const struct cache *cache, struct digest key, struct arena *arena,
                struct image_result *result) {
  struct stream stream;
  bool found = open_entry(cache, key, &stream, arena, result);
  if (found)
    futimens(stream.descriptor, NULL); // Its time of last use.
  close_stream(&stream);
  return found;
}

bool cache_restore(const struct cache *cache, struct digest key, const struct cached_files *files) {
  struct stream stream;
  struct image_result result;
  bool restored = open_entry(cache, key, &stream, &stream.arena, &result);
  make_block_buffers(&stream);
  restored = restored && restore_file(&stream, files->output, files->input) &&
             (!result.wrote_debug_output || restore_file(&stream, files->debug_output, -1));
  close_stream(&stream);
  return restored;
}

static bool write_entry(struct stream *stream, struct digest key, const struct image_result *result,
                        const struct cached_files *files, struct error *error) {
  struct buffer packed = {.arena = &stream->arena};
  image_result_pack(result, &packed);
  struct entry_header header = {.key = key, digest_of(buffer_bytes(&packed)), packed.size};
  memcpy(header.magic, ENTRY_MAGIC, sizeof header.magic);
  if (!put(stream, &header, sizeof header, error) || !put(stream, packed.data, packed.size, error))
    return false;
  if (result->status != STATUS_REWRITTEN)
    return true;
  return store_file(stream, files->output, files->input, files->threads, error) &&
         (!result->wrote_debug_output ||
          store_file(stream, files->debug_output, -1, files->threads, error));
}

// An entry holds a program's bytes, so it is no more readable than the program.
static mode_t entry_mode(const struct cache *cache, int input) {
  struct stat status;
  return !cache->is_private && !fstat(input, &status) && status.st_mode & S_IROTH
             ? DEFFILEMODE
             : S_IRUSR | S_IWUSR;
}

bool cache_store(const struct cache *cache, struct digest key, const struct image_result *result,
                 const struct cached_files *files, struct error *error) {
  if (!cache->capacity || result->status == STATUS_FAILED || result->debug_setbacks ||
      count_crashed_functions(result))
    return true;
  if (!folder_make(cache->folder, error))
    return false;
  struct stream stream = {0};
  const char *draft =
      path_join(&stream.arena, cache->folder, unique_name(&stream.arena, DRAFT_PREFIX));
  stream.descriptor =
      open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry_mode(cache, files->input));
  bool stored =
      (stream.descriptor >= 0 || fail_errno(error, "cannot create an entry")) &&
      write_entry(&stream, key, result, files, error) &&
      (!rename(draft, entry_path(cache, key, &stream.arena)) || fail_errno(error, "cannot rename"));
  if (!stored)
    unlink(draft);
  close_stream(&stream);
  return stored;
}

struct entry_use {
  uint64_t used_at;
  uint64_t size;
  const char *path;
};

static bool is_abandoned_draft(const char *path, const struct stat *status) {
  return is_unique_name(path_name(path), DRAFT_PREFIX) && S_ISREG(status->st_mode) &&
         status->st_mtime + DRAFT_LIFE_SECONDS < time(NULL) &&
         (!status->st_size || mark_is_on(&entry_mark, path));
}

// Files are opened only if the cache may be too full.
static void drop_oldest(const struct cache *cache, struct entry_use *entries, size_t count) {
  uint64_t total = 0;
  for (size_t i = count; i-- > 0;) {
    if (!mark_is_on(&entry_mark, entries[i].path))
      continue;
    total += entries[i].size;
    if (total > cache->capacity)
      unlink(entries[i].path);
  }
}

void cache_trim(const struct cache *cache) {
  struct arena arena = {0};
  VECTOR(struct entry_use) entries = {0};
  uint64_t total = 0;
  text_vector names;
  folder_list(&arena, cache->folder, &names);
  vector_each (name, &names) {
    const char *path = path_join(&arena, cache->folder, *name);
    struct stat status;
    if (lstat(path, &status))
      continue;
    if (is_abandoned_draft(path, &status))
      unlink(path);
    if (!is_digest_name(*name))
      continue;
    uint64_t size = align_up((uint64_t)status.st_size, DISK_BLOCK);
    vector_push(&arena, &entries, (struct entry_use){modification_time(&status), size, path});
    total += size;
  }
  vector_sort(&entries);
  if (total > cache->capacity)
    drop_oldest(cache, entries.items, entries.count);
  arena_release(&arena);
}
