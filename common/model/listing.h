// The messages of TASK_LIST, TASK_GRAPH and TASK_LINE, which only show code to people.
#pragma once

#include "common/model/fragment.h"

struct code_span {
  uint64_t address;
  uint64_t size;
};
typedef VECTOR(struct code_span) span_vector;

// Each span is decoded from its start.
struct list_request {
  struct image_name image;
  span_vector spans;
};

enum control_flow {
  FLOW_ON, // To the next instruction, perhaps after a call.
  FLOW_BRANCH,
  FLOW_JUMP,
  FLOW_END, // A return, an indirect jump or a trap.
};

struct listed_instruction {
  uint64_t address;
  uint64_t target; // The address that it goes to, forms or accesses. Zero for none.
  uint64_t slot;   // If the target is a PLT stub, the GOT slot that the stub jumps through.
  enum control_flow flow;
  struct bytes bytes;
  const char *text; // NULL if the disassembler does not know it.
};

struct list_reply {
  VECTOR(struct listed_instruction) instructions;
};

struct graph_request {
  struct image_name image;
  struct function_task function;
};

struct graph_block {
  uint64_t address;
  uint64_t size;
  uint64_t count;
};

enum graph_edge_kind {
  GRAPH_FALL,
  GRAPH_TAKEN,
  GRAPH_TABLE,
};

struct graph_edge {
  uint64_t from; // The address of a block.
  uint64_t to;   // That of another, or an address outside the function.
  uint64_t count;
  uint64_t kind;
};

struct function_graph {
  VECTOR(struct graph_block) blocks; // The reachable ones, by address.
  VECTOR(struct graph_edge) edges;   // By `from`.
};

struct graph_reply {
  enum skip_reason skip; // Why it could not be copied. The graph may then be empty.
  uint64_t entries;      // How often its start was entered.
  struct function_graph graph;
};

struct line_request {
  const char *path; // Of the file with the DWARF.
  uint64_t address;
};

struct line_reply {
  const char *line; // Such as "src/parse.c:120". NULL if it is not known.
};

extern const struct record_type line_request_type, line_reply_type;
extern const struct record_type list_request_type, list_reply_type;
extern const struct record_type graph_request_type, graph_reply_type;
