// All processes of one user that run one instrumented build count into one file. It is mapped
// only when complete and fully allocated, and is never truncated, since touching a page that the
// file cannot supply would kill the program with SIGBUS.
#include "worker/runtime/counts.h"

#include "worker/runtime/confinement.h"
#include "worker/runtime/system.h"

enum {
  LONGEST_STEM = 64,
  NAME_SIZE = 128,
  FILE_MODE = 0644,
  FOLDER_MODE = 0777,
  // Processes in different PID namespaces can have one thread id.
  CREATION_ATTEMPTS = 16,
  ZEROS_SIZE = 512,
  // Looks at an unfinished file that does not grow. Sleeping would take another kind of call.
  PATIENCE = 50000,
  OPEN_FLAGS = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
};

static const char zeros[ZEROS_SIZE] = {0};

static char *put_text(char *out, const char *text) {
  while ((*out = *text++))
    out++;
  return out;
}

static char *put_number(char *out, uint64_t value, unsigned base) {
  if (value >= base)
    out = put_number(out, value / base, base);
  *out++ = "0123456789abcdef"[value % base];
  return out;
}

static bool is_plain(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '+' || letter == '-';
}

// IMAGE-IDENTITY-USER.counts
static void name_file(char *out, const struct counts_header *front, uint64_t user) {
  const char *path = (const char *)(front + 1) + front->build_id_size;
  uint32_t stem = front->path_size;
  while (stem && path[stem - 1] != '/')
    stem--;
  for (uint32_t i = stem; i < front->path_size && i < stem + LONGEST_STEM; i++)
    *out++ = is_plain(path[i]) || (path[i] == '.' && i > stem) ? path[i] : '_';
  out = put_number(put_text(out, "-"), front->identity[0], 16);
  put_text(put_number(put_text(out, "-"), user, 10), ".counts");
}

static bool write_at(long file, const void *data, uint64_t size, uint64_t offset) {
  for (uint64_t done = 0; done < size;) {
    long written = call(SYS_PWRITE, file, (const char *)data + done, size - done, offset + done);
    if (written <= 0)
      return false;
    done += (uint64_t)written;
  }
  return true;
}

static bool allocate(long file, uint64_t size) {
  long result = call(SYS_FALLOCATE, file, 0, 0, size);
  if (result != -EOPNOTSUPP)
    return !result;
  for (uint64_t offset = 0; offset < size; offset += sizeof zeros)
    if (!write_at(file, zeros, sizeof zeros, offset))
      return false;
  return true;
}

// The header goes last, so that what a killed process leaves is not taken for a counts file.
static bool fill(long file, const struct counts_header *front) {
  return allocate(file, front->file_size) &&
         write_at(file, front + 1, front->front_size - sizeof *front, sizeof *front) &&
         write_at(file, front, sizeof *front, 0);
}

// Of several processes that race here, one wins, and all then open its file.
static void create(long folder, const char *name, const struct counts_header *front) {
  char draft[NAME_SIZE];
  long file = -EEXIST;
  for (uint64_t attempt = 0; file == -EEXIST && attempt < CREATION_ATTEMPTS; attempt++) {
    char *out = put_number(put_text(draft, "."), front->identity[0], 16);
    out = put_number(put_text(out, "-"), (uint64_t)call(SYS_GETTID), 10);
    put_text(put_number(put_text(out, "-"), attempt, 10), ".tmp");
    file = call(SYS_OPENAT, folder, draft, OPEN_FLAGS | O_CREAT | O_EXCL, FILE_MODE);
  }
  if (file < 0)
    return;
  if (fill(file, front)) {
    long result = call(SYS_LINKAT, folder, draft, folder, name);
    if (result && result != -EEXIST) // The file system has no hard links.
      call(SYS_RENAMEAT2, folder, draft, folder, name, RENAME_NOREPLACE);
  }
  close_file(file);
  call(SYS_UNLINKAT, folder, draft);
}

static bool write_next(long file, const void *data, uint64_t size) {
  return call(SYS_WRITE, file, data, size) == (long)size;
}

static bool write_zeros(long file, uint64_t size) {
  for (; size > sizeof zeros; size -= sizeof zeros)
    if (!write_next(file, zeros, sizeof zeros))
      return false;
  return write_next(file, zeros, size);
}

// With basic calls alone, the file has its name from the start. Opening it again stands for a seek.
static void create_in_place(long folder, const char *name, const struct counts_header *front) {
  long file = call(SYS_OPENAT, folder, name, OPEN_FLAGS | O_CREAT | O_EXCL, FILE_MODE);
  if (file < 0)
    return;
  bool is_filled = write_zeros(file, sizeof *front) &&
                   write_next(file, front + 1, front->front_size - sizeof *front) &&
                   write_zeros(file, front->file_size - front->front_size);
  close_file(file);
  file = is_filled ? call(SYS_OPENAT, folder, name, OPEN_FLAGS) : -1;
  if (file < 0)
    return;
  write_next(file, front, sizeof *front);
  close_file(file);
}

// Whether it has no header yet, as while another process creates it in place.
static bool is_unfinished(long file, struct file_status *status) {
  char first = 0;
  return !call(SYS_FSTAT, file, status) && (status->mode & S_IFMT) == S_IFREG &&
         call(SYS_READ, file, &first, 1) >= 0 && !first;
}

static void await_header(long folder, const char *name, const struct counts_header *front) {
  uint64_t size = 0;
  for (unsigned looks = 0; looks < PATIENCE; looks++) {
    long file = call(SYS_OPENAT, folder, name, OPEN_FLAGS);
    if (file < 0)
      return;
    struct file_status status;
    bool waits = is_unfinished(file, &status) && status.size <= front->file_size;
    close_file(file);
    if (!waits)
      return;
    if (status.size > size) {
      size = status.size;
      looks = 0;
    }
  }
}

static bool is_ours(long file, const struct counts_header *front, uint64_t user) {
  struct file_status status;
  unsigned char header[sizeof *front];
  if (call(SYS_FSTAT, file, &status) || (status.mode & S_IFMT) != S_IFREG || status.owner != user ||
      status.size != front->file_size ||
      call(SYS_READ, file, header, sizeof header) != sizeof header)
    return false;
  for (size_t i = 0; i < sizeof header; i++)
    if (header[i] != ((const unsigned char *)front)[i])
      return false;
  return true;
}

static void map_counters(long file, const struct counts_header *front, void *counters,
                         uint64_t size) {
  uint64_t stored = front->file_size - front->counters_offset;
  size = size < stored ? size : stored;
  // A failed attempt may already have unmapped what was there.
  if (call(SYS_MMAP, counters, size, PROT_READ_WRITE, MAP_SHARED | MAP_FIXED, file,
           front->counters_offset) != (long)counters)
    call(SYS_MMAP, counters, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
  else
    ((uint64_t *)counters)[front->counter_count]++; // It counts the starts.
}

static long open_folder(const char *path, enum freedom freedom) {
  long folder = call(SYS_OPENAT, AT_FDCWD, path, O_PATH | O_CLOEXEC);
  // A relative path would leave a folder wherever a program happened to start.
  if (folder != -ENOENT || *path != '/' || freedom != FREEDOM_FULL)
    return folder;
  call(SYS_MKDIRAT, AT_FDCWD, path, FOLDER_MODE);
  return call(SYS_OPENAT, AT_FDCWD, path, O_PATH | O_CLOEXEC);
}

static long open_counts(long folder, const struct counts_header *front,
                        struct confinement confinement) {
  char name[NAME_SIZE];
  name_file(name, front, confinement.user);
  long file = call(SYS_OPENAT, folder, name, OPEN_FLAGS);
  if (file >= 0) {
    close_file(file);
  } else if (file == -ENOENT && may_write(confinement.freedom, front->file_size)) {
    if (confinement.freedom == FREEDOM_FULL)
      create(folder, name, front);
    else
      create_in_place(folder, name, front);
  }
  await_header(folder, name, front);
  return call(SYS_OPENAT, folder, name, OPEN_FLAGS);
}

void share_counters(const char *folder_path, const struct counts_header *front, void *counters,
                    uint64_t size) {
  struct confinement confinement = find_confinement();
  long folder =
      confinement.freedom == FREEDOM_NONE ? -1 : open_folder(folder_path, confinement.freedom);
  if (folder < 0)
    return;
  long file = open_counts(folder, front, confinement);
  close_file(folder);
  if (file < 0)
    return;
  if (is_ours(file, front, confinement.user))
    map_counters(file, front, counters, size);
  close_file(file);
}
