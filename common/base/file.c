#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "common/base/kernel.h"
#include "common/base/numbers.h"

enum {
  READ_SIZE = 64 << 10,
  LARGE_FILE = 8 << 20, // Smaller ones are not worth faulting in twice.
};

static bool map_descriptor(struct mapped_file *file, struct error *error) {
  struct stat status;
  if (fstat(file->descriptor, &status))
    return fail_errno(error, "cannot read");
  if (!S_ISREG(status.st_mode))
    return fail(error, "not a regular file");
  if (!status.st_size)
    return true;
  void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
  if (data == MAP_FAILED)
    return fail_errno(error, "cannot map");
  file->bytes = (struct bytes){data, (size_t)status.st_size};
  return true;
}

static bool take_and_map(int descriptor, struct mapped_file *file, struct error *error) {
  *file = (struct mapped_file){.descriptor = descriptor};
  if (file->descriptor < 0)
    return fail_errno(error, "cannot open");
  if (map_descriptor(file, error))
    return true;
  file_unmap(file);
  return false;
}

bool file_map(const char *path, struct mapped_file *file, struct error *error) {
  return take_and_map(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), file, error);
}

bool file_map_open(int descriptor, struct mapped_file *file, struct error *error) {
  return take_and_map(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), file, error);
}

void file_unmap(struct mapped_file *file) {
  if (file->bytes.size)
    munmap((void *)file->bytes.data, file->bytes.size);
  if (file->descriptor >= 0)
    close(file->descriptor);
  *file = (struct mapped_file){.descriptor = -1};
}

void file_forget_pages(const struct mapped_file *file) {
  if (file->bytes.size >= LARGE_FILE)
    madvise((void *)file->bytes.data, file->bytes.size, MADV_DONTNEED);
}

// The third number of statm counts the resident pages of files.
uint64_t files_resident_bytes(void) {
  char text[128] = {0};
  int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return UINT64_MAX;
  bool is_known = read(descriptor, text, sizeof text - 1) > 0;
  close(descriptor);
  char *rest = text;
  uint64_t pages = 0;
  for (unsigned field = 0; field < 3; field++)
    pages = strtoull(rest, &rest, 10);
  return is_known ? pages * (uint64_t)getpagesize() : UINT64_MAX;
}

bool file_digest(int descriptor, struct digest *digest, struct error *error) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  uint8_t part[READ_SIZE];
  for (off_t offset = 0;;) {
    ssize_t size = pread(descriptor, part, sizeof part, offset);
    if (size < 0 && errno == EINTR)
      continue;
    if (size < 0)
      return fail_errno(error, "cannot read");
    if (size == 0)
      break;
    XXH3_128bits_update(&state, part, (size_t)size);
    offset += size;
  }
  XXH128_hash_t hash = XXH3_128bits_digest(&state);
  *digest = (struct digest){hash.low64, hash.high64};
  return true;
}

bool file_write_at(int descriptor, uint64_t offset, struct bytes bytes, struct error *error) {
  for (size_t done = 0; done < bytes.size;) {
    ssize_t size = pwrite(descriptor, bytes.data + done, bytes.size - done, (off_t)(offset + done));
    if (size < 0 && errno != EINTR)
      return fail_errno(error, "cannot write");
    done += size > 0 ? (size_t)size : 0;
  }
  return true;
}

bool read_exactly(int descriptor, uint64_t offset, uint8_t *data, size_t size,
                  struct error *error) {
  for (size_t done = 0; done < size;) {
    ssize_t got = pread(descriptor, data + done, size - done, (off_t)(offset + done));
    if (got < 0 && errno != EINTR)
      return fail_errno(error, "cannot read");
    if (!got)
      return fail(error, "the file became shorter while it was being read");
    done += got > 0 ? (size_t)got : 0;
  }
  return true;
}

bool copy_between_files(int input, uint64_t from, uint64_t size, int output, uint64_t to,
                        struct error *error) {
  off_t source = (off_t)from, target = (off_t)to;
  uint64_t done = 0;
  while (done < size) {
    ssize_t copied = copy_in_kernel(input, &source, output, &target, size - done);
    if (copied <= 0)
      break; // Not between these file systems, or a real error that will now come again.
    done += (uint64_t)copied;
  }
  uint8_t window[READ_SIZE];
  for (; done < size; done += READ_SIZE) {
    size_t part = min_u64(size - done, READ_SIZE);
    if (!read_exactly(input, from + done, window, part, error) ||
        !file_write_at(output, to + done, (struct bytes){window, part}, error))
      return false;
  }
  return true;
}

bool file_copy(int from, int to, struct error *error) {
  struct stat status;
  if (fstat(from, &status))
    return fail_errno(error, "cannot read");
  return copy_between_files(from, 0, (uint64_t)status.st_size, to, 0, error);
}
