#include "coordinator/source/rpm/seal.h"

#include <inttypes.h>
#include <strings.h>

#include "coordinator/source/rpm/sum.h"

struct claim {
  const char *subject;
  int algorithm;
  const char *digest; // In hex, or NULL if the package makes no such claim.
  uint64_t start;
  uint64_t end;
};

static bool check_claim(struct rpm_reader *reader, struct claim claim, struct error *error) {
  if (!claim.digest || !*claim.digest)
    return true;
  struct sum sum = sum_begin(claim.algorithm);
  bool is_read = sum_add_stretch(&sum, reader->descriptor, claim.start, claim.end, error);
  const char *actual = sum_end_hex(&sum, &reader->arena);
  return is_read && (!*actual || !strcasecmp(actual, claim.digest) ||
                     fail(error, DAMAGED "its %s does not match its digest", claim.subject));
}

bool seal_check_header(struct rpm_reader *reader, struct error *error) {
  const char *sha256 = headerGetString(reader->signature, TAG_HEADER_SHA256);
  const char *sha1 = headerGetString(reader->signature, RPMSIGTAG_SHA1);
  const struct claim claim = {"header", sha256 ? SUM_SHA256 : SUM_SHA1, sha256 ? sha256 : sha1,
                              reader->header_start, reader->payload_start};
  return check_claim(reader, claim, error);
}

static bool check_size(const struct rpm_reader *reader, struct error *error) {
  uint64_t stated = max_u64(headerGetNumber(reader->signature, RPMSIGTAG_SIZE),
                            headerGetNumber(reader->signature, RPMSIGTAG_LONGSIZE));
  uint64_t actual = reader->size - reader->header_start;
  return stated <= actual ||
         fail(error, DAMAGED "it ends %" PRIu64 " bytes early", stated - actual);
}

// Before RPM 4.14, only one MD5 of header and payload together covered the payload.
bool seal_check_payload(struct rpm_reader *reader, struct error *error) {
  struct arena *arena = &reader->arena;
  text_vector digests = tag_texts(reader->header, TAG_PAYLOAD_DIGEST, arena);
  struct claim claim = {"payload", SUM_MD5,
                        bytes_to_hex(arena, tag_bytes(reader->signature, RPMSIGTAG_MD5)),
                        reader->header_start, reader->size};
  if (digests.count)
    claim = (struct claim){"payload",
                           (int)headerGetNumber(reader->header, TAG_PAYLOAD_DIGEST_ALGORITHM),
                           digests.items[0], reader->payload_start, reader->size};
  return check_size(reader, error) && check_claim(reader, claim, error);
}

void seal_payload(Header header, const struct payload *payload) {
  const char *digests[] = {payload->digest, payload->plain_digest};
  tag_set_texts(header, TAG_PAYLOAD_DIGEST, &(text_vector){&digests[0], 1, 0});
  tag_set_texts(header, TAG_PLAIN_PAYLOAD_DIGEST, &(text_vector){&digests[1], 1, 0});
  tag_set_number(header, TAG_PAYLOAD_DIGEST_ALGORITHM, RPM_INT32_TYPE, SUM_SHA256);
  // rpm takes these from the signature header if this one lacks them.
  headerDel(header, RPMTAG_ARCHIVESIZE);
  headerDel(header, RPMTAG_LONGARCHIVESIZE);
}

bool seal_package(Header signature, struct bytes header, const struct payload *payload,
                  struct arena *arena, struct error *error) {
  struct sum whole = sum_begin(SUM_MD5);
  sum_add(&whole, header);
  bool is_read = sum_add_stretch(&whole, payload->descriptor, 0, payload->size, error);
  tag_set_bytes(signature, RPMSIGTAG_MD5, sum_end(&whole, arena));
  const char *sha1 = sum_hex(SUM_SHA1, header, arena);
  if (*sha1)
    tag_set_text(signature, RPMSIGTAG_SHA1, sha1);
  tag_set_text(signature, TAG_HEADER_SHA256, sum_hex(SUM_SHA256, header, arena));
  tag_set_size(signature, RPMSIGTAG_SIZE, RPMSIGTAG_LONGSIZE, header.size + payload->size);
  tag_set_size(signature, RPMSIGTAG_PAYLOADSIZE, RPMSIGTAG_LONGARCHIVESIZE, payload->plain_size);
  return is_read;
}
