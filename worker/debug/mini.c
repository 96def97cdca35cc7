#include "worker/debug/mini.h"

#include <lzma.h>
#include <unistd.h>

#include "worker/debug/products.h"

enum {
  MEBIBYTE = 1 << 20,
  LARGEST_MINI = 256 * MEBIBYTE,
  DECODER_MEMORY = 80 * MEBIBYTE, // `xz -9` makes its readers take 65.
  XZ_PRESET = 1, // On libLLVM's symbols, 2 saves 5% of the bytes and takes over twice as long.
  CHUNK_SIZE = 64 << 10,
};

// With a `file` of -1, it only checks.
static bool unpack(struct bytes packed, int file, struct error *error) {
  lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
  lzma_ret status = lzma_stream_decoder(&stream, DECODER_MEMORY, LZMA_CONCATENATED);
  bool written = true;
  while (status == LZMA_OK && written && stream.total_out <= LARGEST_MINI) {
    uint8_t chunk[CHUNK_SIZE];
    stream.next_out = chunk;
    stream.avail_out = sizeof chunk;
    status = lzma_code(&stream, LZMA_FINISH);
    struct bytes plain = {chunk, sizeof chunk - stream.avail_out};
    written = file < 0 || file_write_at(file, stream.total_out - plain.size, plain, error);
  }
  uint64_t size = stream.total_out;
  lzma_end(&stream);
  if (size > LARGEST_MINI)
    return fail(error, "it unpacks to more than %d MiB", LARGEST_MINI / MEBIBYTE);
  if (status == LZMA_MEMLIMIT_ERROR)
    return fail(error, "unpacking it takes more than %d MiB", DECODER_MEMORY / MEBIBYTE);
  return written && (status == LZMA_STREAM_END || fail(error, "it is not sound xz data"));
}

bool mini_open(const struct image *image, struct image *mini, struct error *error) {
  struct bytes packed = image_section_named(image, MINI_SECTION)->bytes;
  // What is going to be turned down must not fill memory first.
  int file = unpack(packed, -1, error) ? memory_file_create(error) : -1;
  if (file < 0)
    return false;
  bool opened = unpack(packed, file, error) && image_open_descriptor(file, mini, error);
  close(file);
  if (!opened || !mini->build_id.size || !image->build_id.size ||
      bytes_equal(mini->build_id, image->build_id))
    return opened;
  image_close(mini);
  return fail(error, "it belongs to another build");
}

bool mini_store(int file, struct section_table *output, struct error *error) {
  struct mapped_file plain;
  if (!file_map_open(file, &plain, error))
    return false;
  size_t room = lzma_stream_buffer_bound(plain.bytes.size), size = 0;
  uint8_t *packed = arena_grow(output->arena, NULL, 0, room);
  lzma_ret status = lzma_easy_buffer_encode(XZ_PRESET, LZMA_CHECK_CRC64, NULL, plain.bytes.data,
                                            plain.bytes.size, packed, &size, room);
  file_unmap(&plain);
  if (status != LZMA_OK)
    return fail(error, "liblzma cannot pack it (error %d)", (int)status);
  section_table_put(output, MINI_SECTION, SHT_PROGBITS, (struct bytes){packed, size});
  return true;
}
