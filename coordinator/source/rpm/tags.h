// The values in an RPM header, as vectors. A tag that is absent, or of another kind, reads as
// empty. Texts are borrowed from the header.
#pragma once

#include <rpm/header.h>

#include "common/base/bytes.h"
#include "common/base/vector.h"

// Packages have these, though the librpm at hand may be too old to name them.
enum {
  TAG_HEADER_SHA256 = 273,
  TAG_IMA_SIGNATURES_OUTSIDE = 274, // In the signature header, like the next three.
  TAG_IMA_SIGNATURE_LENGTH_OUTSIDE = 275,
  TAG_VERITY_SIGNATURES = 276,
  TAG_VERITY_ALGORITHM = 277,
  TAG_IMA_SIGNATURES = 5090,
  TAG_PAYLOAD_DIGEST = 5092,
  TAG_PAYLOAD_DIGEST_ALGORITHM = 5093,
  TAG_PLAIN_PAYLOAD_DIGEST = 5097,
};

text_vector tag_texts(Header header, rpmTagVal tag, struct arena *arena);
address_vector tag_numbers(Header header, rpmTagVal tag, struct arena *arena);
struct bytes tag_bytes(Header header, rpmTagVal tag);
// RPM_NULL_TYPE and zero if the tag is absent.
rpmTagType tag_type(Header header, rpmTagVal tag);
size_t tag_count(Header header, rpmTagVal tag);

// Each replaces what the tag held. A header cannot hold an empty list, so that removes the tag.
void tag_set_text(Header header, rpmTagVal tag, const char *text);
void tag_set_texts(Header header, rpmTagVal tag, const text_vector *texts);
void tag_set_bytes(Header header, rpmTagVal tag, struct bytes bytes);
void tag_set_numbers(Header header, rpmTagVal tag, rpmTagType type, const address_vector *numbers);
void tag_set_number(Header header, rpmTagVal tag, rpmTagType type, uint64_t number);
// Under `tag` if it fits 32 bits, and otherwise under `long_tag`.
void tag_set_size(Header header, rpmTagVal tag, rpmTagVal long_tag, uint64_t size);

// The header as a file holds it, with all its tags in one `region`. Empty if it is too large.
struct bytes header_bytes(Header header, rpmTagVal region, struct arena *arena);
