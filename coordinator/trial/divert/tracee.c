#include "coordinator/trial/divert/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ptrace.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/numbers.h"
#include "coordinator/files/collage.h"
#include "coordinator/files/path.h"

enum {
  WORD = sizeof(uint64_t),
  // The room starts with the answers.
  ANSWERS_SIZE = MOST_ANSWERS * PATH_MAX,
  SPARE_ROOM = 4 * PATH_MAX,
};

bool tracee_begin(struct tracee *tracee) {
  if (!registers_read(tracee->id, &tracee->registers))
    return false;
  tracee->number = registers_call(&tracee->registers, tracee->arguments);
  tracee->room_used = ANSWERS_SIZE;
  return true;
}

void tracee_end(struct tracee *tracee) {
  struct registers now;
  int64_t result = registers_read(tracee->id, &now) ? registers_result(&now) : -ESRCH;
  if (tracee->state == TRACEE_MAKING_ROOM) {
    tracee->lacks_memory = result < 0;
    tracee->room = (uint64_t)result;
    tracee->room_size = result < 0 ? 0 : tracee->room_size;
    tracee->answer_count = 0;
  }
  if (tracee->state == TRACEE_ASKING)
    tracee->answers[tracee->answer_count++].result = result;
  if (tracee->state == TRACEE_IN_CHANGED_CALL)
    registers_restore(tracee->id, tracee->registers, result);
  else
    registers_repeat_call(tracee->id, tracee->registers);
  tracee->state = TRACEE_RUNNING;
}

bool tracee_leave_call(struct tracee *tracee) {
  tracee->has_opened_up = tracee->lacks_memory = false;
  tracee->answer_count = 0;
  return false;
}

static bool send_on(struct tracee *tracee, enum tracee_state errand, uint64_t number,
                    const uint64_t *arguments) {
  registers_change_call(tracee->id, tracee->registers, number, arguments);
  tracee->state = errand;
  return false;
}

bool tracee_change_call(struct tracee *tracee) {
  send_on(tracee, TRACEE_IN_CHANGED_CALL, tracee->number, tracee->arguments);
  return tracee_leave_call(tracee);
}

bool tracee_answer(struct tracee *tracee, int64_t result) {
  registers_skip_call(tracee->id, tracee->registers, result);
  return tracee_leave_call(tracee);
}

// In aligned words, so that none reaches into a page beyond the data.
bool peek_bytes(pid_t thread, uint64_t address, void *data, size_t size) {
  for (size_t done = 0, length; done < size; done += length) {
    char word[WORD];
    size_t skipped = (address + done) % WORD;
    length = min_u64(WORD - skipped, size - done);
    if (trace(PTRACE_PEEKDATA, thread, address + done - skipped, (uintptr_t)word))
      return false;
    memcpy((char *)data + done, word + skipped, length);
  }
  return true;
}

bool peek_text(pid_t thread, uint64_t address, char text[PATH_MAX]) {
  for (size_t done = 0, length; done < PATH_MAX; done += length) {
    length = min_u64(WORD - (address + done) % WORD, PATH_MAX - done);
    if (!peek_bytes(thread, address + done, text + done, length))
      return false;
    if (memchr(text + done, '\0', length))
      return true;
  }
  errno = ENAMETOOLONG;
  return false;
}

static bool poke_bytes(pid_t thread, uint64_t address, const void *data, size_t size) {
  for (size_t done = 0, length; done < size; done += length) {
    uint64_t word = 0;
    size_t skipped = (address + done) % WORD;
    uint64_t start = address + done - skipped;
    length = min_u64(WORD - skipped, size - done);
    if (length < WORD && !peek_bytes(thread, start, &word, WORD))
      return false;
    memcpy((char *)&word + skipped, (const char *)data + done, length);
    if (trace(PTRACE_POKEDATA, thread, start, word))
      return false;
  }
  return true;
}

// Changing its user makes a process undumpable, which hides its memory from its tracer too.
static bool open_up(struct tracee *tracee) {
  if (errno == ENAMETOOLONG || tracee->has_opened_up)
    return tracee_answer(tracee, errno == ENAMETOOLONG ? -ENAMETOOLONG : -EFAULT);
  tracee->has_opened_up = true;
  return send_on(tracee, TRACEE_OPENING_UP, SYS_prctl,
                 (uint64_t[ARGUMENT_COUNT]){PR_SET_DUMPABLE, 1});
}

bool tracee_read(struct tracee *tracee, uint64_t address, void *data, size_t size) {
  return peek_bytes(tracee->id, address, data, size) || open_up(tracee);
}

bool tracee_read_text(struct tracee *tracee, uint64_t address, char text[PATH_MAX]) {
  return peek_text(tracee->id, address, text) || open_up(tracee);
}

bool tracee_write(struct tracee *tracee, uint64_t address, const void *data, size_t size) {
  return poke_bytes(tracee->id, address, data, size) || open_up(tracee);
}

bool tracee_reserve(struct tracee *tracee, uint64_t size) {
  if (tracee->room_used + size <= tracee->room_size)
    return true;
  if (tracee->lacks_memory)
    return tracee_answer(tracee, -ENOMEM);
  tracee->room_size = tracee->room_used + size + SPARE_ROOM;
  return send_on(tracee, TRACEE_MAKING_ROOM, SYS_mmap,
                 (uint64_t[ARGUMENT_COUNT]){0, tracee->room_size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX});
}

bool tracee_pass(struct tracee *tracee, const void *data, size_t size, uint64_t *address) {
  if (!tracee_reserve(tracee, size))
    return false;
  *address = tracee->room + tracee->room_used;
  tracee->room_used += (size + WORD - 1) / WORD * WORD;
  return tracee_write(tracee, *address, data, size);
}

static size_t find_answer(const struct tracee *tracee, uint64_t question) {
  size_t index = 0;
  while (index < tracee->answer_count && tracee->answers[index].question != question)
    index++;
  return index;
}

static bool ask(struct tracee *tracee, uint64_t question, uint64_t number,
                const uint64_t *arguments) {
  if (tracee->answer_count == MOST_ANSWERS)
    return tracee_answer(tracee, -ELOOP);
  tracee->answers[tracee->answer_count].question = question;
  return send_on(tracee, TRACEE_ASKING, number, arguments);
}

static bool ask_for_link(struct tracee *tracee, const char *link, char target[PATH_MAX]) {
  uint64_t question = hash_of(link, strlen(link), 0);
  size_t index = find_answer(tracee, question);
  uint64_t answer = tracee->room + index * PATH_MAX;
  uint64_t name = 0;
  if (index == tracee->answer_count)
    return tracee_pass(tracee, link, strlen(link) + 1, &name) &&
           ask(tracee, question, SYS_readlinkat,
               (uint64_t[ARGUMENT_COUNT]){(uint64_t)AT_FDCWD, name, answer, PATH_MAX - 1});
  size_t length = tracee->answers[index].result < 0 ? 0 : (size_t)tracee->answers[index].result;
  target[length] = '\0';
  return tracee_read(tracee, answer, target, length);
}

bool tracee_file_position(struct tracee *tracee, int descriptor, int64_t *position) {
  size_t index = find_answer(tracee, (uint64_t)descriptor);
  if (index == tracee->answer_count)
    return ask(tracee, (uint64_t)descriptor, SYS_lseek,
               (uint64_t[ARGUMENT_COUNT]){(uint64_t)descriptor, 0, SEEK_CUR});
  *position = tracee->answers[index].result;
  return true;
}

// Without CAP_SYS_PTRACE, even root may not read the links of another user's process.
bool tracee_read_link(struct tracee *tracee, const char *link, char target[PATH_MAX]) {
  const char *own = path_inside(link, "/proc/self");
  own = own ? own : path_inside(link, "/proc/thread-self");
  char path[PATH_MAX];
  bool fits =
      own ? path_format(path, "/proc/%d/%s", tracee->id, own) : path_format(path, "%s", link);
  ssize_t length = fits ? readlink(path, target, PATH_MAX - 1) : -1;
  target[length < 0 ? 0 : length] = '\0';
  return length >= 0 || (errno != EACCES && errno != EPERM) || ask_for_link(tracee, link, target);
}
