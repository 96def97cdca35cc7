// Building a translation: what each run of the address map stands for. Inlined code stands for two
// things at once, the call in its caller and an instruction of its callee.
#include "worker/debug/translation.h"

#include "worker/ir/target.h"

// A stand-in for a place in a callee.
struct inlined_part {
  uint64_t entry;
  uint64_t call;
  const struct described_function *callee;
  struct stand_in stand_in;
};

struct builder {
  struct translation *translation;
  const described_vector *described;
  struct arena *arena;
  VECTOR(struct inlined_part) parts;
  address_vector landings; // Original addresses.

  const struct mapped_function *function;
  uint64_t previous; // The last original byte that the previous run stands for.
};

static struct instruction decode_at(const struct image *image, uint64_t address) {
  struct instruction instruction = {.kind = KIND_INVALID};
  struct bytes code = image_bytes_at(image, address);
  if (code.size)
    target_for(image->header.e_machine)->decode(code, address, &instruction);
  return instruction;
}

// Any jump may be a tail call.
uint8_t relative_call_size(const struct image *image, uint64_t address) {
  struct instruction call = decode_at(image, address);
  bool is_indirect = call.kind == KIND_INDIRECT_CALL || call.kind == KIND_INDIRECT_JUMP;
  bool is_relative =
      call.kind == KIND_CALL || call.kind == KIND_JUMP || (is_indirect && call.use == USE_MEMORY);
  return is_relative ? call.size : 0;
}

uint8_t preparation_size(const struct image *image, uint64_t address) {
  const struct target *target = target_for(image->header.e_machine);
  struct instruction instruction = decode_at(image, address);
  bool may_prepare =
      instruction.kind != KIND_INVALID &&
      (!target->may_prepare_call || target->may_prepare_call(image_bytes_at(image, address).data));
  return may_prepare ? instruction.size : 0;
}

static struct stand_in stand_in_of(const struct image *image, const struct run *run) {
  bool is_instruction = run_kind_infos[run->kind].is_instruction;
  bool is_copy = run->kind == RUN_COPY;
  return (struct stand_in){
      .address = run->address,
      .original = run->original,
      .size = run->size,
      .call_size = is_instruction && !is_copy ? relative_call_size(image, run->original) : 0,
      .is_copy = is_copy,
      .is_instruction = is_instruction || run->kind == RUN_MARKER || run->kind == RUN_GUESS,
      .is_guess = run->kind == RUN_GUESS};
}

static void add(struct builder *builder, struct stand_in stand_in) {
  vector_push(builder->arena, &builder->translation->stand_ins, {.stand_in = stand_in});
  builder->previous = original_end(&stand_in) - 1;
}

// A gate sees the state in which the function is entered. A jump to another function has no place
// of its own in this one, so it joins what precedes it.
static void add_own_run(struct builder *builder, const struct run *run) {
  const struct mapped_function *function = builder->function;
  if (run->original - function->original < function->original_size)
    add(builder, stand_in_of(builder->translation->image, run));
  else
    add(builder, (struct stand_in){run->address,
                                   is_gate(function, run) ? function->original : builder->previous,
                                   .size = run->size});
}

static const struct described_function *described_at(const struct builder *builder,
                                                     uint64_t address) {
  const struct described_function *function =
      builder->described ? vector_floor(builder->described, address) : NULL;
  return function && address < function->end ? function : NULL;
}

// Inserted code on its way to a function's start is not yet in that function. If it goes on from a
// tail call, it is the rest of that jump. Otherwise it is left to the caller.
static bool find_callee(const struct builder *builder, struct inlined_part *part) {
  struct stand_in *stand_in = &part->stand_in;
  part->callee = described_at(builder, stand_in->original);
  if (part->callee && (stand_in->is_instruction || stand_in->original != part->callee->start))
    return true;
  const struct inlined_part *last = builder->parts.count ? vector_last(&builder->parts) : NULL;
  if (stand_in->is_instruction || !last || last->call != part->call ||
      last->stand_in.address + last->stand_in.size != stand_in->address)
    return false;
  if (last->callee == part->callee)
    return true;
  uint8_t kind = decode_at(builder->translation->image, last->stand_in.original).kind;
  part->callee = last->callee;
  stand_in->original = last->stand_in.original;
  return !last->stand_in.is_copy && (kind == KIND_JUMP || kind == KIND_INDIRECT_JUMP);
}

// A call that was put off is the callee's next step, but its last byte is left to the caller. A
// backtrace finds the caller there, and the callee has a frame of its own by then.
static void add_inlined_run(struct builder *builder, const struct run *run) {
  struct translation *translation = builder->translation;
  uint64_t call = run->inlined_at + decode_at(translation->image, run->inlined_at).size - 1;
  struct inlined_part part = {.call = call, .stand_in = stand_in_of(translation->image, run)};
  uint32_t size = find_callee(builder, &part) ? run->size - (run->kind == RUN_PASS_ON) : 0;
  if (size) {
    part.entry = part.callee->entry;
    part.stand_in.size = size;
    vector_push(builder->arena, &builder->parts, part);
    add(builder, (struct stand_in){run->address, call, size, .is_in_instance = true});
  }
  if (size < run->size)
    add(builder, (struct stand_in){run->address + size, call, .size = run->size - size});
  if (run->kind != RUN_PASS_ON)
    return;
  vector_push(builder->arena, &translation->put_off_returns,
              {call, run->address + run->size, run->original});
  if (!vector_find(&translation->map->functions, run->original))
    vector_push(builder->arena, &builder->landings, run->original);
}

static void add_run(struct builder *builder, const struct run *run) {
  if (!run->inlined_at)
    add_own_run(builder, run);
  else if (described_at(builder, builder->function->original))
    add_inlined_run(builder, run);
  else
    add(builder, (struct stand_in){run->address, run->inlined_at, run->size,
                                   .is_instruction = run_kind_infos[run->kind].is_instruction,
                                   .is_inlined = true});
}

static bool add_function(struct builder *builder, const struct mapped_function *function,
                         struct error *error) {
  builder->function = function;
  for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++) {
    builder->previous = function->original;
    struct run_reader reader = run_reader_for(function, piece);
    while (run_reader_next(&reader))
      add_run(builder, &reader.run);
    if (!cursor_check(&reader.cursor, error))
      return false;
  }
  return true;
}

static void index_stand_ins(struct translation *translation) {
  vector_sort_by(&translation->stand_ins, stand_in.original);
  struct indexed_stand_in *all = translation->stand_ins.items;
  uint64_t reach = 0;
  for (size_t first = 0, end; first < translation->stand_ins.count; first = end) {
    bool is_guessed = false;
    for (end = first; end < translation->stand_ins.count &&
                      all[end].stand_in.original == all[first].stand_in.original;
         end++)
      is_guessed |= all[end].stand_in.is_guess;
    for (size_t i = first; i < end; i++) {
      all[i].stand_in.follows_guess = is_guessed && !all[i].stand_in.is_guess;
      all[i].reach = reach = max_u64(reach, original_end(&all[i].stand_in));
    }
  }
}

static void gather_instances(struct builder *builder) {
  struct translation *translation = builder->translation;
  instance_vector *instances = &translation->instances;
  vector_sort_by(&builder->parts, call);
  vector_sort(&builder->parts);
  vector_each (part, &builder->parts) {
    if (part == builder->parts.items || part[-1].entry != part->entry ||
        part[-1].call != part->call) {
      vector_push(builder->arena, &translation->calls, {part->call, instances->count, 0});
      vector_push(builder->arena, instances,
                  {part->entry,
                   part->call,
                   {part->callee->start, part->callee->end},
                   .translation = {translation->image, translation->map,
                                   .first_code = translation->first_code}});
    }
    vector_push(builder->arena, &vector_last(instances)->translation.stand_ins,
                {.stand_in = part->stand_in});
  }
  vector_each (instance, instances)
    index_stand_ins(&instance->translation);
  vector_sort(&translation->calls);
  vector_sort(&translation->put_off_returns);
}

static void place_landings(struct builder *builder) {
  struct translation *translation = builder->translation;
  vector_sort(&builder->landings);
  vector_each (original, &builder->landings) {
    uint64_t landing = translation_first(translation, (struct range){*original, *original + 1});
    if (landing && (original == builder->landings.items || original[-1] != *original))
      vector_push(builder->arena, &translation->landings, landing);
  }
  vector_sort(&translation->landings);
}

bool translation_build(const struct image *image, const struct address_map *map,
                       const described_vector *described, struct arena *arena,
                       struct translation *translation, struct error *error) {
  *translation = (struct translation){.image = image, .map = map, .first_code = UINT64_MAX};
  vector_each (section, &image->sections) {
    if (section->header.sh_flags & SHF_EXECINSTR)
      translation->first_code = min_u64(translation->first_code, section->header.sh_addr);
  }
  struct builder builder = {.translation = translation, .described = described, .arena = arena};
  vector_each (function, &map->functions) {
    if (!add_function(&builder, function, error))
      return false;
  }
  index_stand_ins(translation);
  gather_instances(&builder);
  place_landings(&builder);
  return true;
}

bool find_inlining(const struct address_map *map, struct arena *arena, address_vector *involved,
                   struct error *error) {
  vector_each (function, &map->functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++) {
      struct run_reader reader = run_reader_for(function, piece);
      while (run_reader_next(&reader))
        if (reader.run.inlined_at)
          vector_append(arena, involved, ((uint64_t[]){function->original, reader.run.original}),
                        2);
      if (!cursor_check(&reader.cursor, error))
        return false;
    }
  vector_sort(involved);
  return true;
}
