#include "coordinator/batch/key.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/elf/checksum_file.h"
#include "coordinator/files/extended.h"
#include "coordinator/files/folder.h"
#include "coordinator/image/debug/debug.h"

bool own_build_digest(struct digest *digest, struct error *error) {
  return file_digest_at("/proc/self/exe", digest, error) ||
         fail_within(error, "bfarm's own executable");
}

static void add_extended_attributes(struct buffer *key, const char *path) {
  struct digest digest;
  buffer_uleb(key, extended_attributes_digest(path, &digest));
  buffer_append(key, &digest, sizeof digest);
}

static struct digest finish_key(struct buffer *key) {
  struct digest digest = digest_of(buffer_bytes(key));
  arena_release(key->arena);
  return digest;
}

bool job_key(const struct image_job *job, struct digest counts, struct digest own_build,
             struct digest *digest, struct error *error) {
  struct digest debug;
  if (!debug_file_digest(job, &debug, error))
    return false;
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  struct digest digests[] = {own_build, job->name.digest, counts, debug};
  buffer_append(&key, digests, sizeof digests);
  record_pack(&recipe_type, &job->recipe, &key);
  buffer_uleb(&key, job->excluded.count);
  vector_each (address, &job->excluded)
    buffer_uleb(&key, *address);
  buffer_text(&key, job->path);
  buffer_uleb(&key, checksum_file_beside(job->name.path, &arena) != NULL);
  add_extended_attributes(&key, job->name.path); // One may be a signature.
  *digest = finish_key(&key);
  return true;
}

struct digest attributes_key(struct digest content, const char *path) {
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  struct stat status = {0};
  lstat(path, &status);
  uint64_t facts[] = {content.low,   content.high,  status.st_mode,
                      status.st_uid, status.st_gid, geteuid()};
  buffer_append(&key, facts, sizeof facts);
  add_extended_attributes(&key, path);
  return finish_key(&key);
}
