// The frames in which a coordinator and a worker talk. schemas/wire.md describes the protocol.
#pragma once

#include "common/base/digest.h"
#include "common/wire/record.h"

enum {
  WIRE_VERSION = 1,
  FRAME_HEADER_SIZE = 24,
  FRAME_SIZE_LIMIT = 1 << 30, // Of a payload, compressed or not.
  HEARTBEAT_MILLISECONDS = 250,
};

enum frame_type {
  FRAME_HELLO = 1,
  FRAME_REQUEST = 2,
  FRAME_REPLY = 3,
  FRAME_ERROR = 4,
  FRAME_HEARTBEAT = 5,
  FRAME_FAULT = 6,
};

struct frame {
  enum frame_type type;
  uint8_t detail; // A request's task kind, a fault's signal.
  bool slow_link; // Smaller payloads are worth compressing. An answer follows its request in this.
  // The request that is made, answered or faulted on. In a heartbeat, the milliseconds of CPU
  // time that the current request has taken.
  uint32_t number;
  uint32_t stored_size;
  uint32_t plain_size; // Larger than `stored_size` if the payload is compressed.
  uint32_t checksum;
  const uint8_t *stored;
};

// The payload of FRAME_HELLO. Workers of another build could produce other bytes.
struct hello {
  struct digest executable;
};
extern const struct record_type hello_type;
bool hello_of_this_process(struct hello *hello, struct error *error);

// Gives a frame its payload: borrowed, or compressed into `arena` if it is large for the link.
bool frame_set_payload(struct frame *frame, struct bytes payload, struct arena *arena,
                       struct error *error);
// Checks the stored payload, and borrows it or expands it into `arena`.
bool frame_payload(const struct frame *frame, struct arena *arena, struct bytes *payload,
                   struct error *error);

// Safe in a signal handler.
void frame_write_header(const struct frame *frame, uint8_t header[FRAME_HEADER_SIZE]);
// The caller then reads `stored_size` bytes, and points `stored` at them.
bool frame_read_header(const uint8_t header[FRAME_HEADER_SIZE], struct frame *frame,
                       struct error *error);
