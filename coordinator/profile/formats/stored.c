#include "coordinator/profile/formats/stored.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "common/base/cursor.h"

#define COMPRESSION_LEVEL 9
#define LARGEST_BODY ((uint64_t)2 << 30)
// No real profile shrinks by more. The limit keeps a small damaged file from taking all memory.
#define GREATEST_RATIO 1024
#define SMALL_BODY ((uint64_t)1 << 20)
// Carried counts arise only when a profile is applied.
#define STORED_VECTORS (COUNT_VECTORS - 1)
#define DAMAGED "the stored profile is damaged or cut short"

const struct mark stored_mark = {"a stored profile", .start = STORED_MAGIC};

enum {
  FLAG_FILE_OFFSETS = 1,
  FLAG_TRANSLATED = 2,
  FLAG_FRACTIONS = 4,
};

// In three columns, which compress better than rows.
static void write_counts(struct buffer *out, const count_vector *counts) {
  buffer_uleb(out, counts->count);
  uint64_t previous = 0;
  vector_each (count, counts) {
    buffer_uleb(out, count->from - previous);
    previous = count->from;
  }
  vector_each (count, counts)
    buffer_sleb(out, count->to ? (int64_t)((count->to - count->from) << 1 | 1) : 0);
  vector_each (count, counts)
    buffer_uleb(out, count->count);
}

static void read_counts(struct cursor *cursor, struct arena *arena, count_vector *counts) {
  uint64_t from = 0;
  for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--)
    vector_push(arena, counts, (struct count){.from = from += cursor_uleb(cursor)});
  vector_each (count, counts) {
    int64_t to = cursor_sleb(cursor);
    count->to = to ? count->from + (uint64_t)(to >> 1) : 0;
  }
  vector_each (count, counts)
    count->count = cursor_uleb(cursor);
}

// The starts are stored as entries at address zero, where no function is.
static struct counts with_starts(struct counts counts, struct arena *arena) {
  count_vector entries = {0};
  if (counts.starts)
    vector_push(arena, &entries, {.count = counts.starts});
  vector_append(arena, &entries, counts.entries.items, counts.entries.count);
  counts.entries = entries;
  return counts;
}

static void take_out_starts(struct counts *counts) {
  count_vector *entries = &counts->entries;
  if (!entries->count || entries->items->from)
    return;
  counts->starts = entries->items->count;
  memmove(entries->items, entries->items + 1, --entries->count * sizeof *entries->items);
}

static void write_wide(struct buffer *out, unsigned __int128 value) {
  buffer_uleb(out, (uint64_t)value);
  buffer_uleb(out, (uint64_t)(value >> 64));
}

static unsigned __int128 read_wide(struct cursor *cursor) {
  uint64_t low = cursor_uleb(cursor);
  return (unsigned __int128)cursor_uleb(cursor) << 64 | low;
}

static void write_weighing(struct buffer *out, const struct weighing *weighing) {
  buffer_uleb(out, weighing->lightest);
  write_wide(out, weighing->loss);
  write_wide(out, weighing->loss_of_squares);
}

static void read_weighing(struct cursor *cursor, struct weighing *weighing) {
  weighing->lightest = cursor_uleb(cursor);
  weighing->loss = read_wide(cursor);
  weighing->loss_of_squares = read_wide(cursor);
  cursor->failed |= weighing->lightest >= WHOLE_FACTOR;
}

static void write_recording(struct buffer *out, struct recording *recording) {
  buffer_uleb(out, (recording->space == SPACE_FILE_OFFSETS ? FLAG_FILE_OFFSETS : 0U) |
                       (recording->translated ? FLAG_TRANSLATED : 0U) |
                       (recording->counts.has_fractions ? FLAG_FRACTIONS : 0U));
  buffer_counted(out, recording->build_id);
  buffer_integer(out, recording->digest.low, sizeof(uint64_t));
  buffer_integer(out, recording->digest.high, sizeof(uint64_t));
  buffer_uleb(out, recording->paths.count);
  vector_each (path, &recording->paths)
    buffer_text(out, *path);
  buffer_uleb(out, recording->samples);
  buffer_uleb(out, recording->plain_samples);
  buffer_uleb(out, recording->branches);
  if (recording->counts.has_fractions)
    write_weighing(out, &recording->weighing);
  struct arena scratch = {0};
  struct counts counts = with_starts(recording->counts, &scratch);
  for (size_t i = 0; i < STORED_VECTORS; i++)
    write_counts(out, counts_vector(&counts, i));
  arena_release(&scratch);
  buffer_uleb(out, recording->functions.count);
  vector_each (function, &recording->functions) {
    buffer_integer(out, function->name, sizeof function->name);
    buffer_counted(out, function->outline);
  }
}

static void read_functions(struct cursor *cursor, struct recording *recording) {
  for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
    uint32_t name = cursor_u32(cursor);
    struct bytes outline = cursor_counted(cursor);
    struct outline head;
    cursor->failed |= !outline_peek(outline, &head);
    outline = bytes_copy(&recording->arena, outline);
    vector_push(&recording->arena, &recording->functions,
                (struct outlined_function){head.address, head.size, name, outline});
  }
}

static void read_recording(struct cursor *cursor, struct profile *profile) {
  uint64_t flags = cursor_uleb(cursor);
  struct recording *recording =
      recording_new(NULL, cursor_counted(cursor),
                    flags & FLAG_FILE_OFFSETS ? SPACE_FILE_OFFSETS : SPACE_ADDRESSES);
  struct arena *arena = &recording->arena;
  recording->translated = flags & FLAG_TRANSLATED;
  recording->digest.low = cursor_u64(cursor);
  recording->digest.high = cursor_u64(cursor);
  for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--)
    vector_push(arena, &recording->paths, arena_text(arena, cursor_text(cursor)));
  recording->samples = cursor_uleb(cursor);
  recording->plain_samples = cursor_uleb(cursor);
  recording->branches = cursor_uleb(cursor);
  recording->counts.has_fractions = flags & FLAG_FRACTIONS;
  if (recording->counts.has_fractions)
    read_weighing(cursor, &recording->weighing);
  for (size_t i = 0; i < STORED_VECTORS; i++)
    read_counts(cursor, arena, counts_vector(&recording->counts, i));
  take_out_starts(&recording->counts);
  read_functions(cursor, recording);
  recording_settle(recording);
  profile_add(profile, recording);
}

static bool append_compressed(struct buffer *out, struct bytes body, struct error *error) {
  if (body.size > LARGEST_BODY)
    return fail(error, "a stored profile holds at most 2 GiB before compression");
  ZSTD_CCtx *packer = ZSTD_createCCtx();
  if (!packer)
    return fail(error, "out of memory");
  ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
  ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
  size_t bound = ZSTD_compressBound(body.size);
  size_t size = ZSTD_compress2(packer, buffer_extend(out, bound), bound, body.data, body.size);
  ZSTD_freeCCtx(packer);
  if (ZSTD_isError(size))
    return fail(error, "cannot compress the profile: %s", ZSTD_getErrorName(size));
  out->size -= bound - size;
  return true;
}

static void write_folding(struct buffer *out, const struct folding *folding) {
  buffer_uleb(out, folding->uploads.count);
  if (folding->uploads.count)
    buffer_uleb(out, folding->half_life);
  uint64_t previous = 0;
  vector_each (upload, &folding->uploads) {
    buffer_uleb(out, upload->time - previous);
    previous = upload->time;
  }
  vector_each (upload, &folding->uploads)
    buffer_integer(out, upload->identity, sizeof upload->identity);
}

static void read_folding(struct cursor *cursor, struct arena *arena, struct folding *folding) {
  uint64_t left = cursor_uleb(cursor);
  folding->half_life = left ? cursor_uleb(cursor) : 0;
  for (uint64_t time = 0; left && !cursor->failed; left--)
    vector_push(arena, &folding->uploads, {.time = time += cursor_uleb(cursor)});
  vector_each (upload, &folding->uploads)
    upload->identity = cursor_u64(cursor);
}

bool stored_pack(const struct profile *profile, const struct folding *folding, struct buffer *out,
                 struct error *error) {
  vector_each (recording, &profile->recordings)
    if ((*recording)->space == SPACE_SYMBOLS)
      return fail(error, "fdata names no file; give the one program or library that it is about");
  struct arena scratch = {0};
  struct buffer body = {.arena = &scratch};
  buffer_uleb(&body, profile->time);
  write_folding(&body, folding);
  buffer_uleb(&body, profile->samples);
  buffer_uleb(&body, profile->branches);
  buffer_uleb(&body, profile->recordings.count);
  vector_each (recording, &profile->recordings)
    write_recording(&body, *recording);
  buffer_append(out, STORED_MAGIC, strlen(STORED_MAGIC));
  buffer_integer(out, STORED_VERSION, sizeof(uint32_t));
  bool packed = append_compressed(out, buffer_bytes(&body), error);
  arena_release(&scratch);
  return packed;
}

bool store_profile(const struct profile *profile, const char *path, struct error *error) {
  struct arena scratch = {0};
  struct buffer out = {.arena = &scratch};
  bool written = stored_pack(profile, &(struct folding){0}, &out, error) &&
                 mark_replace(&stored_mark, path, buffer_bytes(&out), error);
  arena_release(&scratch);
  return written;
}

// Leaves `body` behind the head.
static bool open_body(struct bytes bytes, struct arena *scratch, struct cursor *body,
                      struct arena *arena, struct stored_head *head, struct error *error) {
  *head = (struct stored_head){0};
  struct cursor cursor = cursor_over(bytes, "the profile");
  cursor_bytes(&cursor, strlen(STORED_MAGIC));
  uint32_t version = cursor_u32(&cursor);
  if (!cursor.failed && (version < OLDEST_STORED_VERSION || version > STORED_VERSION))
    return fail(error,
                "profile version %u is not known to this bfarm, which reads versions %d to %d",
                version, OLDEST_STORED_VERSION, STORED_VERSION);
  struct bytes packed = cursor_bytes(&cursor, cursor_left(&cursor));
  uint64_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
  if (size > min_u64(LARGEST_BODY, SMALL_BODY + packed.size * GREATEST_RATIO))
    return fail(error, DAMAGED);
  uint8_t *data = arena_array(scratch, size, 1);
  size_t unpacked = ZSTD_decompress(data, size, packed.data, packed.size);
  // A sound file must not be passed over for want of memory.
  if (ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation)
    out_of_memory();
  *body = cursor_over((struct bytes){data, size}, "the profile");
  body->failed = unpacked != size;
  if (version > OLDEST_STORED_VERSION) {
    head->time = cursor_uleb(body);
    read_folding(body, arena, &head->folding);
  }
  return !body->failed || fail(error, DAMAGED);
}

bool stored_read_head(struct bytes bytes, struct arena *arena, struct stored_head *head,
                      struct error *error) {
  struct arena scratch = {0};
  struct cursor body;
  bool sound = open_body(bytes, &scratch, &body, arena, head, error);
  arena_release(&scratch);
  return sound;
}

static bool read_builds(struct cursor *body, struct profile *profile) {
  profile->samples = cursor_uleb(body);
  profile->branches = cursor_uleb(body);
  for (uint64_t left = cursor_uleb(body); left && !body->failed; left--)
    read_recording(body, profile);
  return !body->failed && !cursor_left(body);
}

bool stored_read(struct bytes bytes, struct profile *profile, struct error *error) {
  struct arena scratch = {0};
  struct cursor body;
  struct stored_head head;
  bool sound = open_body(bytes, &scratch, &body, &scratch, &head, error) &&
               (read_builds(&body, profile) || fail(error, DAMAGED));
  profile->time = head.time;
  arena_release(&scratch);
  return sound;
}
