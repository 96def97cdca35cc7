#include "common/wire/frame.h"

#include <ctype.h>
#include <fcntl.h>
#include <lz4.h>
#include <unistd.h>

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/self.h"

static const uint8_t magic[] = {'B', 'F', 'R', 'M'};

enum {
  // A local pipe copies faster than lz4 compresses, so there it only saves waiting replies' memory.
  COMPRESSED_FROM = 1 << 20,
  COMPRESSED_ON_SLOW_LINK_FROM = 32 << 10,
  LZ4_ACCELERATION = 4,
};

RECORD_TYPE(hello, PLAIN_FIELD(hello, executable));

bool hello_of_this_process(struct hello *hello, struct error *error) {
  int descriptor = open(own_executable(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(error, "cannot open %s", own_executable());
  bool digested = file_digest(descriptor, &hello->executable, error);
  close(descriptor);
  return digested;
}

static uint32_t checksum_of(const struct frame *frame) {
  return frame->stored_size ? (uint32_t)hash_of(frame->stored, frame->stored_size, 0) : 0;
}

// Leaves the frame as it is unless compression saves something.
static void compress_payload(struct frame *frame, struct arena *arena) {
  int room = (int)frame->plain_size - 1;
  uint8_t *compressed = arena_grow(arena, NULL, 0, (size_t)room);
  int size = LZ4_compress_fast((const char *)frame->stored, (char *)compressed,
                               (int)frame->plain_size, room, LZ4_ACCELERATION);
  if (size > 0) {
    frame->stored = compressed;
    frame->stored_size = (uint32_t)size;
  }
}

bool frame_set_payload(struct frame *frame, struct bytes payload, struct arena *arena,
                       struct error *error) {
  if (payload.size > FRAME_SIZE_LIMIT)
    return fail(error, "a message of %zu bytes exceeds the limit of %d", payload.size,
                FRAME_SIZE_LIMIT);
  frame->stored = payload.data;
  frame->stored_size = frame->plain_size = (uint32_t)payload.size;
  if (payload.size >= (frame->slow_link ? COMPRESSED_ON_SLOW_LINK_FROM : COMPRESSED_FROM))
    compress_payload(frame, arena);
  frame->checksum = checksum_of(frame);
  return true;
}

bool frame_payload(const struct frame *frame, struct arena *arena, struct bytes *payload,
                   struct error *error) {
  if (checksum_of(frame) != frame->checksum)
    return fail(error, "a frame was damaged on its way");
  *payload = (struct bytes){frame->stored, frame->plain_size};
  if (frame->stored_size == frame->plain_size)
    return true;
  uint8_t *plain = arena_grow(arena, NULL, 0, frame->plain_size);
  payload->data = plain;
  if (LZ4_decompress_safe((const char *)frame->stored, (char *)plain, (int)frame->stored_size,
                          (int)frame->plain_size) != (int)frame->plain_size)
    return fail(error, "a frame does not decompress");
  return true;
}

static uint8_t *put(uint8_t *place, uint64_t value, size_t size) {
  store_le(place, value, size);
  return place + size;
}

void frame_write_header(const struct frame *frame, uint8_t header[FRAME_HEADER_SIZE]) {
  uint8_t *place = put(header, load_le(magic, sizeof magic), sizeof magic);
  place = put(place, WIRE_VERSION, sizeof(uint8_t));
  place = put(place, frame->type, sizeof(uint8_t));
  place = put(place, frame->detail, sizeof frame->detail);
  place = put(place, frame->slow_link, sizeof(uint8_t));
  place = put(place, frame->number, sizeof frame->number);
  place = put(place, frame->stored_size, sizeof frame->stored_size);
  place = put(place, frame->plain_size, sizeof frame->plain_size);
  put(place, frame->checksum, sizeof frame->checksum);
}

// Stray output is usually a launcher's or a login script's message, so it is worth showing.
static bool refuse_stray_output(const uint8_t *header, struct error *error) {
  char shown[FRAME_HEADER_SIZE + 1] = {0};
  for (size_t i = 0; i < FRAME_HEADER_SIZE; i++)
    shown[i] = isprint(header[i]) ? (char)header[i] : '.';
  return fail(error, "expected a frame, but got \"%s\"", shown);
}

bool frame_read_header(const uint8_t header[FRAME_HEADER_SIZE], struct frame *frame,
                       struct error *error) {
  struct cursor cursor = cursor_over((struct bytes){header, FRAME_HEADER_SIZE}, "frame");
  if (!bytes_equal(cursor_bytes(&cursor, sizeof magic), (struct bytes){magic, sizeof magic}))
    return refuse_stray_output(header, error);
  unsigned version = cursor_u8(&cursor);
  if (version != WIRE_VERSION)
    return fail(error, "a frame has version %u, but this bfarm speaks %d", version, WIRE_VERSION);
  *frame = (struct frame){.type = cursor_u8(&cursor)};
  frame->detail = cursor_u8(&cursor);
  frame->slow_link = cursor_u8(&cursor);
  frame->number = cursor_u32(&cursor);
  frame->stored_size = cursor_u32(&cursor);
  frame->plain_size = cursor_u32(&cursor);
  frame->checksum = cursor_u32(&cursor);
  if (frame->plain_size > FRAME_SIZE_LIMIT || frame->stored_size > frame->plain_size)
    return fail(error, "a frame has the impossible sizes %u and %u", frame->stored_size,
                frame->plain_size);
  return true;
}
