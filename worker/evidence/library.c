#include "worker/evidence/library.h"

#include <string.h>

#include "common/base/vector.h"

enum {
  FIRST = 1,
  SECOND = 2,
  THIRD = 4,
  FOURTH = 8,
  NONE = NO_ARGUMENT,
};

#define ENDS(name)                                                                                 \
  { name, 0, 0, 0, NONE, NONE, ROLE_NEVER_RETURNS }

// What is done there is not known, so it counts as the worse.
#define SEEKS(name)                                                                                \
  { name, 0, SECOND, 0, NONE, NONE, ROLE_NONE }

#define STRING(member) "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE" member

static const struct library_function library[] = {
    {"memcpy", SECOND, FIRST, 0, 2, NONE, ROLE_RETURNS_FIRST},
    {"memmove", SECOND, FIRST, 0, 2, NONE, ROLE_RETURNS_FIRST},
    {"mempcpy", SECOND, FIRST, 0, 2, NONE, ROLE_NONE},
    {"memccpy", SECOND, FIRST, 0, 3, NONE, ROLE_NONE},
    {"bcopy", FIRST, SECOND, 0, 2, NONE, ROLE_NONE},
    {"strncpy", SECOND, FIRST, 0, 2, NONE, ROLE_RETURNS_FIRST},
    {"memset", 0, FIRST, 0, 2, NONE, ROLE_RETURNS_FIRST},
    {"memcmp", FIRST | SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"bcmp", FIRST | SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"__memcmpeq", FIRST | SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"strncmp", FIRST | SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"memchr", FIRST, 0, 0, 2, NONE, ROLE_NONE},
    {"memrchr", FIRST, 0, 0, 2, NONE, ROLE_NONE},
    {"rawmemchr", FIRST, 0, 0, NONE, NONE, ROLE_NONE},
    {"memmem", FIRST, 0, 0, 1, NONE, ROLE_NONE},
    {"write", SECOND, 0, 0, 2, NONE, ROLE_NONE},
    // An offset into /proc/self/mem is an address.
    {"pwrite", SECOND, FOURTH, 0, 2, NONE, ROLE_NONE},
    {"pread", FOURTH, 0, 0, 2, NONE, ROLE_NONE},
    {"pwritev", 0, FOURTH, 0, NONE, NONE, ROLE_GATHERS},
    {"preadv", FOURTH, 0, 0, NONE, NONE, ROLE_NONE},
    SEEKS("lseek"),
    SEEKS("fseek"),
    SEEKS("fseeko"),
    SEEKS("_ZNSo5seekpESt4fposI11__mbstate_tE"), // std::ostream::seekp, and std::istream::seekg
    SEEKS("_ZNSo5seekpElSt12_Ios_Seekdir"),
    SEEKS("_ZNSi5seekgESt4fposI11__mbstate_tE"),
    SEEKS("_ZNSi5seekgElSt12_Ios_Seekdir"),
    {"pwritev2", 0, FOURTH, 0, NONE, NONE, ROLE_GATHERS},
    {"preadv2", FOURTH, 0, 0, NONE, NONE, ROLE_NONE},
    {"ptrace", 0, THIRD, 0, NONE, NONE, ROLE_NONE}, // A child has the same code.
    {"fmemopen", FIRST, 0, 0, 1, NONE, ROLE_NONE},
    {"writev", 0, 0, 0, NONE, NONE, ROLE_GATHERS},
    {"process_vm_readv", 0, 0, 0, NONE, NONE, ROLE_READS_PROCESS},
    {"process_vm_writev", 0, 0, 0, NONE, NONE, ROLE_WRITES_PROCESS},
    {"send", SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"sendto", SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"fwrite", FIRST, 0, 0, 1, 2, ROLE_NONE},
    {"fwrite_unlocked", FIRST, 0, 0, 1, 2, ROLE_NONE},
    {"_ZNSo5writeEPKcl", SECOND, 0, 0, 2, NONE, ROLE_NONE}, // std::ostream::write
    {"_ZSt11_Hash_bytesPKvmm", FIRST, 0, 0, 1, NONE, ROLE_NONE},
    {STRING("C1EPKcmRKS3_"), SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {STRING("6assignEPKcm"), SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {STRING("6appendEPKcm"), SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {STRING("9_M_appendEPKcm"), SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {STRING("10_M_replaceEmmPKcm"), FOURTH, 0, 0, 4, NONE, ROLE_NONE},
    {STRING("13_S_copy_charsEPcPKcS7_"), SECOND, 0, 0, 2, NONE, ROLE_TAKES_END},
    {"crc32", SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"adler32", SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"EVP_DigestUpdate", SECOND, 0, 0, 2, NONE, ROLE_NONE},
    {"SHA256", FIRST, 0, 0, 1, NONE, ROLE_NONE},
    {"prctl", THIRD, 0, 0, 3, NONE, ROLE_NONE}, // The code that may still make system calls.
    {"syscall", 0, 0, 0, NONE, NONE, ROLE_CALLS_SYSTEM},
    {"pthread_create", 0, 0, 0, NONE, NONE, ROLE_STARTS_THREAD},
    {"__tls_get_addr", 0, 0, 0, NONE, NONE, ROLE_FINDS_THREAD_VARIABLE},
    {"sigaction", 0, 0, 0, NONE, NONE, ROLE_SETS_HANDLER},
    {"dladdr", 0, 0, 0, NONE, NONE, ROLE_DESCRIBES},
    {"dladdr1", 0, 0, 0, NONE, NONE, ROLE_DESCRIBES},
    {"dlsym", 0, 0, 0, NONE, NONE, ROLE_LOOKS_UP},
    {"mprotect", 0, 0, FIRST, 1, NONE, ROLE_SETS_ACCESS},
    {"pkey_mprotect", 0, 0, FIRST, 1, NONE, ROLE_SETS_ACCESS},
    {"mremap", 0, 0, FIRST, 1, NONE, ROLE_NONE},
    {"__clear_cache", 0, 0, FIRST, 1, NONE, ROLE_NONE},
    ENDS("abort"),
    ENDS("exit"),
    ENDS("_exit"),
    ENDS("__assert_fail"),
    ENDS("__stack_chk_fail"),
    ENDS("__cxa_throw"),
    ENDS("_Unwind_Resume"),
    ENDS("__cxa_rethrow"),
    ENDS("_ZSt9terminatev"),
    ENDS("__longjmp_chk"),
};

static const struct library_function thrower = ENDS("std::__throw_...");

const struct library_function unnamed_function = {"", FIRST | SECOND, 0, 0, 2, NONE, ROLE_UNNAMED};

static const struct library_function *listed_as(const char *name, size_t size) {
  for (size_t i = 0; i < COUNT_OF(library); i++)
    if (name[0] == library[i].name[0] && !strncmp(name, library[i].name, size) &&
        !library[i].name[size])
      return &library[i];
  return NULL;
}

static size_t size_without(const char *name, size_t size, const char *ending) {
  size_t length = strlen(ending);
  return size > length && !memcmp(name + size - length, ending, length) ? size - length : size;
}

// Fortified and large-file builds call pread as __pread64_chk, with the same arguments first.
const struct library_function *library_function_named(const char *name) {
  if (!strncmp(name, "_ZSt", strlen("_ZSt")) && strstr(name, "__throw_"))
    return &thrower;
  size_t size = strlen(name);
  const struct library_function *function = listed_as(name, size);
  if (function)
    return function;
  size_t prefix = !strncmp(name, "__", 2) ? 2 : 0;
  size = size_without(name, size_without(name, size, "_chk"), "64");
  return size > prefix ? listed_as(name + prefix, size - prefix) : NULL;
}
