#include "worker/counts/fingerprint.h"

#include "common/base/cursor.h"
#include "worker/ir/target.h"

#define LONGEST_TEXT 64
#define SHORTEST_TEXT 3

static uint64_t mix(uint64_t hash, uint64_t value) {
  uint64_t state = hash ^ value;
  return next_random(&state);
}

// Messages and names tell apart code that is otherwise alike. Zero if there is no text there.
static uint64_t hash_text_at(const struct image *image, uint64_t address) {
  const struct section *section = image_section_at(image, address);
  if (!section || section->header.sh_flags & (SHF_WRITE | SHF_EXECINSTR))
    return 0;
  struct bytes bytes = image_bytes_at(image, address);
  size_t length = 0;
  for (; length < min_u64(bytes.size, LONGEST_TEXT) && bytes.data[length]; length++)
    if ((bytes.data[length] < ' ' && bytes.data[length] != '\n') || bytes.data[length] > '~')
      return 0;
  return length < SHORTEST_TEXT ? 0 : hash_of(bytes.data, length, 0);
}

struct running_hash {
  uint64_t exact;
  uint64_t shape;
};

static struct running_hash hash_one(const struct function *function,
                                    const struct instruction *instruction) {
  if (instruction->kind == KIND_NOP)
    return (struct running_hash){0};
  const struct image *image = &function->input->image;
  struct instruction_hash own =
      function->target->hash_instruction(image, code_of(function, instruction), instruction);
  if (instruction->use == USE_ADDRESS)
    own.exact ^= hash_text_at(image, instruction->target);
  // Whether a block ends in a jump is a matter of layout, not of shape.
  uint64_t shape =
      instruction->kind == KIND_JUMP ? 0 : mix(instruction->kind, (uint64_t)own.shape << 8);
  return (struct running_hash){own.exact + instruction->kind, shape};
}

// Shapes are summed, because compilers reorder instructions at the least change.
static void add_hash(struct running_hash *hash, struct running_hash one) {
  hash->exact = mix(hash->exact, one.exact);
  hash->shape += one.shape;
}

// Two functions with one exact hash and one size have the same instructions at the same offsets.
static void add_placement(const struct function *function, const struct instruction *instruction,
                          struct running_hash *hash) {
  bool stays = is_direct_branch(instruction) && is_inside(function, instruction->target);
  uint64_t target = stays ? instruction->target - function->address + 1 : 0;
  hash->exact = mix(hash->exact, target << 8 | instruction->size);
}

static uint32_t block_hash(struct running_hash hash) {
  return (uint32_t)hash.shape << BLOCK_SHAPE_SHIFT | (uint16_t)hash.exact;
}

static struct outline_block outline_block(const struct function *function,
                                          const struct block *block) {
  return (struct outline_block){
      .offset = (uint32_t)(block->address - function->address),
      .size = (uint32_t)block_bytes(function, block),
      .last = (uint32_t)(last_instruction(function, block)->address - function->address),
  };
}

void outline_function(const struct function *function, struct outline *outline) {
  *outline = (struct outline){.address = function->address,
                              .size = (uint32_t)(function->end - function->address)};
  vector_each (block, &function->blocks) {
    if (block->action != ACTION_NONE || !block->size)
      break;
    vector_push(function->arena, &outline->blocks, outline_block(function, block));
  }
  // The function's own hash covers unreachable code too: what is reached depends on other code.
  struct running_hash whole = {0};
  struct running_hash part = {0};
  size_t next_block = 0;
  vector_each (instruction, &function->instructions) {
    struct outline_block *block =
        next_block < outline->blocks.count ? &outline->blocks.items[next_block] : NULL;
    uint64_t offset = instruction->address - function->address;
    struct running_hash own = hash_one(function, instruction);
    add_hash(&whole, own);
    add_placement(function, instruction, &whole);
    if (!block || offset < block->offset)
      continue;
    if (instruction->kind != KIND_NOP)
      add_hash(&part, own);
    if (offset == block->last) {
      block->hash = block_hash(part);
      part = (struct running_hash){0};
      next_block++;
    }
  }
  outline->fingerprint = (struct fingerprint){whole.exact, (uint32_t)whole.shape};
}

static void append_outline(const struct function *function, struct buffer *out) {
  struct outline outline;
  outline_function(function, &outline);
  vector_each (edge, &function->edges) {
    struct outline_edge copy = {edge->from, edge->to, edge->to == OUTSIDE ? edge->address : 0,
                                false};
    vector_push(function->arena, &outline.edges, copy);
  }
  struct buffer encoded = {.arena = function->arena};
  outline_encode(&outline, &encoded);
  buffer_counted(out, buffer_bytes(&encoded));
}

// Without the image's scan it is not known where other code jumps in, as it does into the parts
// that compilers split off. So every stretch of code that was not reached is taken for an entry.
static void enter_unreached_code(const struct function *function, struct function_task *task) {
  bool falls_in = false;
  for (size_t i = 0; i < function->instructions.count; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (instruction->kind == KIND_NOP && !falls_in)
      continue;
    if (!falls_in && function->as_built.block_of[i] == NO_INDEX)
      vector_push(function->arena, &task->references,
                  (struct reference){instruction->address, 0, REFERENCE_JUMP});
    falls_in = !ends_block(instruction) || instruction->kind == KIND_BRANCH;
  }
}

static void outline_range(struct input *input, const struct outline_range *range, struct bytes code,
                          struct arena *scratch, struct buffer *out) {
  struct recipe recipe = default_recipe(MODE_OPTIMIZE);
  const struct function_task task = {.region = {range->address, (uint32_t)range->size, SKIP_NONE}};
  struct function reached;
  if (!function_build_from(&reached, code, input, &recipe, &task, scratch))
    return;
  struct function_task wider = task;
  enter_unreached_code(&reached, &wider);
  struct function whole;
  bool is_wider =
      wider.references.count && function_build_from(&whole, code, input, &recipe, &wider, scratch);
  append_outline(is_wider ? &whole : &reached, out);
}

bool outline_functions(struct input *input, const struct outline_request *request,
                       struct arena *arena, struct outline_reply *reply, struct error *error) {
  if (!input_find_regions(input, error))
    return false;
  struct buffer out = {.arena = arena};
  struct cursor given = cursor_over(request->code, "code");
  vector_each (range, &request->functions) {
    struct bytes code = request->code.size ? cursor_bytes(&given, range->size)
                                           : input_code_from(input, range->address);
    const struct code_range *section = input_code_at(input, range->address);
    if (!section || section->is_plt || range->size > section->end - range->address)
      continue;
    struct arena scratch = {0};
    outline_range(input, range, code, &scratch, &out);
    arena_release(&scratch);
  }
  reply->outlines = buffer_bytes(&out);
  return true;
}
