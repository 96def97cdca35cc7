#include "worker/evidence/slots.h"

#include "worker/evidence/values.h"
#include "worker/ir/target.h"

static struct slot slot_of(const struct relocation *relocation, const symbol_vector *symbols) {
  struct slot slot = {.address = relocation->slot};
  const struct symbol *symbol = relocation->symbol ? &symbols->items[relocation->symbol] : NULL;
  if (relocation->kind == RELOCATION_OTHER)
    return slot;
  if (relocation->kind == RELOCATION_RESOLVER) {
    slot.function = symbols->count <= 1 ? &unnamed_function : NULL;
    slot.pointer = relocation->value;
    slot.is_resolved = true;
  } else if (relocation->kind == RELOCATION_THREAD) {
    if (!symbol || symbol->section != SHN_UNDEF)
      slot.pointer = THREAD_BLOCK + relocation->value + (symbol ? symbol->address : 0);
  } else if (!symbol) {
    slot.pointer = relocation->value;
    slot.is_base = relocation->kind == RELOCATION_RELATIVE && !slot.pointer;
  } else {
    slot.function = library_function_named(symbol->name);
    if (symbol->section != SHN_UNDEF) {
      slot.is_resolved = symbol->type == STT_GNU_IFUNC;
      slot.pointer = symbol->address + relocation->value;
      slot.is_base = symbol->section != SHN_ABS && !slot.pointer;
    }
  }
  return slot;
}

static uint64_t hash_name(const char *name) {
  uint64_t hash = 0;
  while (*name)
    hash = mix(hash, (uint8_t)*name++);
  return hash;
}

static void list_exports(struct input *input, const symbol_vector *symbols, struct slots *slots) {
  vector_each (symbol, symbols)
    if (symbol->type == STT_FUNC && symbol->section != SHN_UNDEF)
      vector_push(&input->arena, &slots->exports, {hash_name(symbol->name), symbol->address});
  vector_sort(&slots->exports);
}

static bool has_symbol(const symbol_vector *symbols, const char *name) {
  vector_each (symbol, symbols)
    if (!strcmp(symbol->name, name))
      return true;
  return false;
}

// The survey has read the same tables, so reading them cannot fail here.
void slots_read(struct input *input, struct slots *slots) {
  *slots = (struct slots){.input = input, .image_start = UINT64_MAX, .text_end = UINT64_MAX};
  struct arena scratch = {0};
  struct error ignored;
  symbol_vector symbols = {0};
  relocation_vector relocations = {0};
  if (image_symbols(&input->image, SHT_DYNSYM, &scratch, &symbols, &ignored) &&
      image_relocations(&input->image, &scratch, &relocations, &ignored)) {
    vector_reserve(&input->arena, &slots->relocated, relocations.count);
    vector_each (relocation, &relocations)
      vector_push(&input->arena, &slots->relocated, slot_of(relocation, &symbols));
    vector_each (slot, &slots->relocated) {
      if (slot->is_resolved)
        vector_push(&input->arena, &slots->resolvers, slot->pointer);
      slots->may_change_access |= may_change_access(slot->function);
    }
    vector_sort(&slots->resolvers);
    if (symbols_import(&symbols, "dlsym"))
      list_exports(input, &symbols, slots);
  }
  bool is_static = symbols.count <= 1;
  slots->may_change_access |= is_static;
  // A static program names the unwinder only in its full symbol table.
  if (is_static)
    symbols = sound_symbols(&input->image, SHT_SYMTAB, &scratch);
  slots->asks_for_enclosing = has_symbol(&symbols, "_Unwind_FindEnclosingFunction");
  slots->walks_stack = has_symbol(&symbols, "backtrace") || has_symbol(&symbols, "unw_backtrace") ||
                       has_symbol(&symbols, "_Unwind_Backtrace");
  slots->is_glibc_loader = is_glibc_loader(&symbols);
  slots->handles_signals = is_static || has_symbol(&symbols, "sigaction");
  arena_release(&scratch);
  slots->directory = vector_directory(&input->arena, &slots->relocated);
  vector_each (segment, &input->image.segments) {
    if (segment->p_type == PT_TLS)
      slots->thread_segment = *segment;
    if (segment->p_type != PT_LOAD)
      continue;
    slots->image_start = min_u64(slots->image_start, segment->p_vaddr);
    slots->image_end = max_u64(slots->image_end, segment->p_vaddr + segment->p_memsz);
    if (segment->p_flags & PF_X)
      slots->text_end = segment->p_vaddr + segment->p_memsz;
  }
  slots->threads_start_with_code =
      holds_code_pointer(slots, slots->thread_segment.p_vaddr, slots->thread_segment.p_filesz);
}

bool is_thread_slot(const struct slots *slots, uint64_t address) {
  return slots->thread_segment.p_memsz && is_thread_address(slot_at(slots, address).pointer);
}

bool threads_hold_code(const struct slots *slots) {
  return slots->threads_start_with_code ||
         count_assignments(slots, FIRST_THREAD_ADDRESS, THREAD_SPAN);
}

// Where the file has the first value of a thread-local variable, or zero. A program's variables end
// at the thread pointer, or on other machines follow two words after it.
static uint64_t first_value_of(const struct slots *slots, uint64_t address) {
  const Elf64_Phdr *segment = &slots->thread_segment;
  uint64_t alignment = max_u64(segment->p_align, 1);
  uint64_t start = THREAD_BLOCK;
  if (address < THREAD_POINTER)
    start = THREAD_POINTER - align_up(segment->p_memsz, alignment);
  else if (address < THREAD_BLOCK)
    start = THREAD_POINTER + align_up(2 * (uint64_t)WORD, alignment);
  return address - start < segment->p_filesz ? segment->p_vaddr + (address - start) : 0;
}

int64_t number_at(const struct input *input, uint64_t address, unsigned size) {
  struct bytes bytes = image_bytes_at(&input->image, address);
  return size && size <= WORD && bytes.size >= size
             ? sign_extend(load_le(bytes.data, size), 8 * size)
             : 0;
}

bool starts_code(const struct slots *slots, uint64_t address) {
  const struct code_range *range = input_code_at(slots->input, address);
  return address == slots->image_start ||
         (range && (range->start == address || input_starts_region(slots->input, address)));
}

uint64_t address_named_by(const struct slots *slots, const struct step *step) {
  uint64_t address = (uint64_t)step->offset;
  bool is_indexed = (step->kind == STEP_LOAD || step->kind == STEP_STORE) && !step->is_relative &&
                    (step->base != STEP_NOTHING || step->index != STEP_NOTHING);
  return is_indexed && may_be_address(slots, address + step->size) &&
                 starts_code(slots, address + step->size) && !starts_code(slots, address)
             ? address + step->size
             : address;
}

static size_t first_from(const struct slots *slots, uint64_t address) {
  return directory_lower_bound(&slots->directory, &slots->relocated, address);
}

size_t count_assignments(const struct slots *slots, uint64_t address, uint64_t size) {
  if (!slots->assignments)
    return 0;
  variable_use_vector near;
  vector_slice(&near, slots->assignments, address, add_saturating(address, size));
  size_t most = 0;
  for (size_t i = 0, first = 0; i < near.count; i++) {
    first = near.items[i].address == near.items[first].address ? first : i;
    most = max_u64(most, i + 1 - first);
  }
  return most;
}

struct slot slot_at(const struct slots *slots, uint64_t address) {
  size_t values = count_assignments(slots, address, 1);
  if (values) {
    size_t first = vector_lower_bound(slots->assignments, address);
    return (struct slot){address,
                         .pointer = slots->assignments->items[first + slots->rank % values].stored};
  }
  if (is_thread_address(address))
    address = first_value_of(slots, address);
  size_t index = first_from(slots, address);
  if (index < slots->relocated.count && slots->relocated.items[index].address == address)
    return slots->relocated.items[index];
  uint64_t word = slots->input->image.position_independent
                      ? 0
                      : (uint64_t)number_at(slots->input, address, WORD);
  return (struct slot){address, .pointer = may_be_address(slots, word) ? word : 0};
}

struct region function_around(const struct input *input, uint64_t address, uint32_t longest) {
  const struct region *listed = input_region_around(input, address);
  if (listed)
    return *listed;
  uint64_t end = address;
  uint64_t furthest = address;
  while (end - address <= longest && lies_in_code(input, end) && !input_is_in_plt(input, end) &&
         !input_region_around(input, end)) {
    struct instruction instruction;
    input_decode(input, end, &instruction);
    end = end_of(&instruction);
    if (instruction.kind == KIND_BRANCH)
      furthest = max_u64(furthest, instruction.target);
    else if (ends_block(&instruction) && end > furthest)
      break;
  }
  return (struct region){address, (uint32_t)(end - address), SKIP_NONE};
}

struct slot slot_called(const struct slots *slots, const struct instruction *call) {
  uint64_t address = is_direct_transfer(call)  ? input_slot_behind(slots->input, call->target)
                     : call->use == USE_MEMORY ? call->target
                                               : 0;
  if (!address)
    return (struct slot){.pointer = is_direct_transfer(call) ? call->target : 0};
  struct slot slot = slot_at(slots, address);
  slot.pointer = slot.is_resolved ? 0 : slot.pointer;
  return slot;
}

uint64_t callee_of(const struct slots *slots, const struct instruction *call) {
  return slot_called(slots, call).pointer;
}

bool may_find_export(const struct slots *slots, const struct slot *called) {
  return slots->exports.count && called->function && called->function->role == ROLE_LOOKS_UP;
}

uint64_t export_named(const struct slots *slots, uint64_t name) {
  struct cursor text = cursor_over(image_bytes_at(&slots->input->image, name), "a name");
  const struct export *export = vector_find(&slots->exports, hash_name(cursor_text(&text)));
  return export ? export->address : 0;
}

static bool is_code_or_its_limit(const struct slots *slots, uint64_t address) {
  return is_code_address(slots->input, address) || address == slots->image_end ||
         address == slots->text_end;
}

bool holds_code_pointer(const struct slots *slots, uint64_t address, uint64_t size) {
  const struct input *input = slots->input;
  if (count_assignments(slots, address, size))
    return true;
  if (!input->image.position_independent) {
    struct bytes bytes = image_bytes_at(&input->image, address);
    for (size_t at = 0; !(address % WORD) && at + WORD <= min_u64(size, bytes.size); at += WORD)
      if (is_code_or_its_limit(slots, load_le(bytes.data + at, WORD)))
        return true;
    return false;
  }
  for (size_t i = first_from(slots, address);
       i < slots->relocated.count && slots->relocated.items[i].address - address < size; i++)
    if (is_code_or_its_limit(slots, slots->relocated.items[i].pointer))
      return true;
  return false;
}
