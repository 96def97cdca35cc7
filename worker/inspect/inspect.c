#include "worker/inspect/inspect.h"

#include "worker/counts/counts.h"
#include "worker/ir/target.h"
#include "worker/passes/passes.h"

static bool check_target(const struct input *input, struct error *error) {
  return input->target || fail(error, "bfarm cannot decode this architecture");
}

static enum control_flow flow_of(const struct instruction *instruction) {
  if (is_direct_branch(instruction))
    return instruction->kind == KIND_BRANCH ? FLOW_BRANCH : FLOW_JUMP;
  return ends_block(instruction) ? FLOW_END : FLOW_ON;
}

static struct listed_instruction list_one(struct input *input, struct bytes code, uint64_t address,
                                          struct arena *arena) {
  struct instruction instruction;
  input->target->decode(code, address, &instruction);
  struct listed_instruction listed = {
      .address = address, .flow = flow_of(&instruction), .bytes = {code.data, instruction.size}};
  if (is_direct_branch(&instruction) || instruction.kind == KIND_CALL) {
    listed.target = instruction.target;
    listed.slot = input_slot_behind(input, instruction.target);
  } else if (instruction.use == USE_ADDRESS || instruction.use == USE_MEMORY) {
    listed.target = instruction.target;
  }
  const cs_insn *known = disassemble(&input->disassembler, listed.bytes, address);
  if (known)
    listed.text =
        arena_format(arena, "%s%s%s", known->mnemonic, *known->op_str ? " " : "", known->op_str);
  return listed;
}

bool list_instructions(struct input *input, const struct list_request *request, struct arena *arena,
                       struct list_reply *reply, struct error *error) {
  *reply = (struct list_reply){0};
  if (!check_target(input, error))
    return false;
  vector_each (span, &request->spans) {
    struct bytes code = input_code_from(input, span->address);
    size_t size = min_u64(code.size, span->size);
    for (size_t done = 0; done < size; done += vector_last(&reply->instructions)->bytes.size)
      vector_push(arena, &reply->instructions,
                  list_one(input, (struct bytes){code.data + done, size - done},
                           span->address + done, arena));
  }
  return true;
}

static struct function_graph graph_of(const struct function *function, struct arena *arena) {
  static const enum graph_edge_kind kinds[] = {
      [EDGE_FALL] = GRAPH_FALL, [EDGE_TAKEN] = GRAPH_TAKEN, [EDGE_TABLE] = GRAPH_TABLE};
  struct function_graph graph = {0};
  vector_each (block, &function->blocks) {
    vector_push(arena, &graph.blocks, {block->address, block_bytes(function, block), block->count});
    for (uint32_t i = 0; i < block->edge_count; i++) {
      const struct edge *edge = &edges_of(function, block)[i];
      if (edge->kind != EDGE_EXIT && (!edge->is_unlikely || edge->count))
        vector_push(arena, &graph.edges,
                    {block->address, edge->address, edge->count, kinds[edge->kind]});
    }
  }
  return graph;
}

bool describe_graph(struct input *input, const struct graph_request *request, struct arena *arena,
                    struct graph_reply *reply, struct error *error) {
  if (!check_target(input, error) || !input_find_regions(input, error))
    return false;
  struct recipe recipe = default_recipe(MODE_OPTIMIZE);
  // Some reasons to skip a function show only once its copy is written.
  struct fragment fragment;
  rewrite_function(input, &recipe, &request->function, arena, &fragment);
  *reply = (struct graph_reply){.skip = fragment.skip};

  struct function function;
  if (function_build(&function, input, &recipe, &request->function, arena)) {
    apply_counts(&function);
    reply->entries = function.entries.items[0].count;
    reply->graph = graph_of(&function, arena);
  }
  return true;
}
