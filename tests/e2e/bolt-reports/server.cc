// A small server, to be linked statically with the hand-written code of glibc and OpenSSL. A thread
// answers each request from a database, and errors come back as exceptions.
#include <openssl/sha.h>
#include <sqlite3.h>

#include <cstdio>
#include <future>
#include <stdexcept>
#include <string>

extern "C" long undecodable(long), first_entry(long), second_entry(long), outgrown(long);
__asm__(R"(
  .text
  .type undecodable, @function
undecodable:
  .cfi_startproc
  test %rdi, %rdi
  jns 1f
  .byte 0x06
  .cfi_adjust_cfa_offset 8
  .byte 0x07
  .cfi_adjust_cfa_offset -8
1:lea 1(%rdi), %rax
  ret
  .cfi_endproc
  .size undecodable, . - undecodable

  .type first_entry, @function
  .type second_entry, @function
first_entry:
  .cfi_startproc
  add %rdi, %rdi
second_entry:
  lea 3(%rdi), %rax
  ret
  .cfi_endproc
  .size first_entry, . - first_entry
  .size second_entry, . - second_entry

  .type outgrown, @function # Its FDE ends before its symbol does.
outgrown:
  .cfi_startproc
  lea 5(%rdi), %rax
  add %rax, %rax
  .cfi_endproc
  neg %rax
  ret
  .size outgrown, . - outgrown
)");

static int append(void *reply, int, char **values, char **) {
  *static_cast<std::string *>(reply) += values[0];
  return 0;
}

static std::string answer(sqlite3 *database, const std::string &request) {
  std::string reply;
  if (sqlite3_exec(database, request.c_str(), append, &reply, nullptr) != SQLITE_OK)
    throw std::runtime_error(sqlite3_errmsg(database));
  return reply;
}

int main() {
  sqlite3 *database;
  SHA256_CTX hash;
  sqlite3_open(":memory:", &database);
  SHA256_Init(&hash);
  answer(database, "create table t(x)");
  for (long i = 0; i < 100; i++) {
    long key = undecodable(i) + first_entry(i) + second_entry(i) + outgrown(i);
    std::string request =
        i % 10 ? "insert into t values(" + std::to_string(key) + "); select sum(x) from t"
               : "select y from t";
    try {
      std::string reply = std::async(std::launch::async, answer, database, request).get();
      SHA256_Update(&hash, reply.data(), reply.size());
    } catch (const std::exception &error) {
      std::puts(error.what());
    }
  }
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256_Final(digest, &hash);
  for (unsigned char byte : digest)
    std::printf("%02x", byte);
}
