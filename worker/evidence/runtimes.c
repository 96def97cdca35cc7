// What particular runtimes do with addresses of code, where a walk could not see it by itself:
// libstdc++'s std::function, threads, signal handlers, vectored I/O, dlsym, thread-local storage,
// and the backtraces of Rust and Ada.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

enum {
  LONGEST_LANDMARK = 48, // In bytes.
  MOST_WRAPPED_CALLS = 8,
  INVOKER_OFFSET = 24,  // In the std::function of libstdc++.
  INVOKER_WRAPPERS = 3, // _M_invoke, __invoke_r and __invoke_impl.
};

// A std::function holds a small closure in its first two words, and its own functions in the next.
bool wraps_code(const struct walk *walk, struct value object) {
  const unsigned closure = 0x3;
  if (!(state_code_fields(&walk->state, &object) & closure))
    return false;
  struct value invoker = load_field(walk, object, INVOKER_OFFSET);
  return is_plain(&invoker, VALUE_ADDRESS) && input_code_at(walk->input, invoker.origin);
}

// Lists what a short function calls in its own image, and returns how many.
static unsigned list_callees(const struct slots *slots, uint64_t function, uint64_t *callees) {
  const struct input *input = slots->input;
  const struct region region = function_around(input, function, LONGEST_WRAPPER);
  if (region.size > LONGEST_WRAPPER)
    return 0;
  unsigned count = 0;
  struct instruction instruction;
  for (uint64_t at = function; at < region.address + region.size; at = end_of(&instruction)) {
    input_decode(input, at, &instruction);
    uint64_t callee = is_call(&instruction) ? callee_of(slots, &instruction) : 0;
    if (count < MOST_WRAPPED_CALLS && function_around(input, callee, 0).size)
      callees[count++] = callee;
  }
  return count;
}

// The invoker that a constructor of a std::function stores, or zero.
static uint64_t invoker_of(struct walk *walk, uint64_t constructor) {
  const struct summary *summary = summarize_giver(walk, constructor);
  if (!summary)
    return 0;
  vector_each (gift, &summary->gifts)
    if (gift->is_stored && !gift->object && gift->offset == INVOKER_OFFSET &&
        is_plain(&gift->value, VALUE_ADDRESS))
      return gift->value.origin;
  return 0;
}

// The body of the closure from which this function makes a std::function, or zero. An assignment
// leaves that to a constructor, and each wrapper calls the next one last.
static uint64_t closure_body_of(struct walk *walk, uint64_t function) {
  const struct slots *slots = walk->slots;
  uint64_t callees[MOST_WRAPPED_CALLS];
  uint64_t body = invoker_of(walk, function);
  for (unsigned left = body ? 0 : list_callees(slots, function, callees); left && !body;)
    body = invoker_of(walk, callees[--left]);
  for (unsigned i = 0; body && i < INVOKER_WRAPPERS; i++) {
    unsigned count = list_callees(slots, body, callees);
    body = count ? callees[count - 1] : body;
  }
  return body;
}

// Notes what a function would do if it were called with this one argument.
static void call_back(struct walk *walk, const struct value *function, struct value argument) {
  state_set(&walk->state, walk->hooks->arguments[0], argument);
  for (unsigned i = 1; i < FOLLOWED_ARGUMENTS; i++)
    state_forget(&walk->state, REGISTER_BIT(walk->hooks->arguments[i]));
  struct value arguments[FOLLOWED_ARGUMENTS];
  struct gifts unused = {0};
  enter_aside(walk, function->origin, 0, false);
  apply_summary(walk, summary_for(walk, function->origin, false), arguments, &unused);
}

// Without inlining, some twenty calls lie between a std::function's construction and its closure's
// body. So the body counts as called right away.
void wrap_closure(struct walk *walk, uint64_t constructor) {
  struct value closure = argument_at(walk, 1);
  if (!state_code_fields(&walk->state, &closure) &&
      !state_has_indirect_code(&walk->state, &closure))
    return;
  struct value body = {.origin = closure_body_of(walk, constructor), .kind = VALUE_ADDRESS};
  if (!body.origin)
    return;
  struct state before;
  state_copy(&before, &walk->state);
  call_back(walk, &body, closure);
  state_copy(&walk->state, &before);
}

// pthread_create passes its fourth argument to its third.
static void start_thread(struct walk *walk) {
  struct value routine = argument_at(walk, 2);
  if (is_plain(&routine, VALUE_ADDRESS) && !routine.flags)
    call_back(walk, &routine, argument_at(walk, 3));
}

// The handler is the structure's first member. The pointer to that may have been formed before the
// walk began, so any address that was just stored may be the handler too.
static void install_handler(struct walk *walk) {
  note_use(walk, USED_TO_HANDLE, load_field(walk, argument_at(walk, 1), 0), NO_EXTENT, 1);
  each_cell (cell, &walk->state)
    if (cell->value.interest)
      note_use(walk, USED_TO_HANDLE, cell->value, NO_EXTENT, 1);
}

// dlsym may find one of the image's own functions, unless it is asked for the next of that name.
static void look_up(struct walk *walk, struct gifts *gifts) {
  const uint64_t next_image = UINT64_MAX; // RTLD_NEXT
  struct value handle = argument_at(walk, 0);
  struct value name = argument_at(walk, 1);
  if (!is_plain(&name, VALUE_ADDRESS) || (is_number(&handle) && amount_of(&handle) == next_image))
    return;
  uint64_t function = export_named(walk->slots, amount_of(&name));
  struct outlook outlook = walk->outlook;
  outlook.is_eager = true;
  if (function)
    gifts->items[gifts->count++] =
        (struct gift){value_of_constant(&outlook, function, true), .object = RESULT};
}

// The start of the symbol around a function's address is that address.
static void describe(struct walk *walk) {
  const unsigned start_field = 3 * WORD; // dli_saddr
  struct value address = argument_at(walk, 0);
  struct value field = field_of(argument_at(walk, 1), start_field);
  if (points_at_code(&address))
    state_store(&walk->state, &field, WORD, &address);
}

// __tls_get_addr takes a module's slot. The word after it is an offset, unless a symbol gives that.
static void find_thread_variable(struct walk *walk, struct gifts *gifts) {
  const struct slots *slots = walk->slots;
  struct value slot = argument_at(walk, 0);
  if (!is_plain(&slot, VALUE_ADDRESS) || !is_thread_slot(slots, amount_of(&slot)))
    return;
  struct outlook outlook = walk->outlook;
  outlook.is_eager |= slot.interest != INTEREST_NONE;
  int64_t offset = number_at(slots->input, amount_of(&slot) + sizeof offset, sizeof offset);
  uint64_t variable = slot_at(slots, amount_of(&slot)).pointer + (uint64_t)offset;
  gifts->items[gifts->count++] =
      (struct gift){value_of_constant(&outlook, variable, true), .object = RESULT};
}

// Each struct iovec is an address and a length.
static void use_iovecs(struct walk *walk, unsigned argument, enum use_kind kind) {
  struct value vectors = argument_at(walk, argument);
  for (unsigned offset = 0; offset < FOLLOWED_FIELDS * WORD; offset += 2 * WORD) {
    struct value base = load_field(walk, vectors, offset);
    if (points_at_code(&base))
      note_use(walk, kind, base, load_field(walk, vectors, offset + WORD), 1);
  }
}

void call_runtime(struct walk *walk, const struct library_function *function, struct gifts *gifts) {
  switch (function->role) {
  case ROLE_STARTS_THREAD:
    start_thread(walk);
    break;
  case ROLE_SETS_HANDLER:
    install_handler(walk);
    break;
  case ROLE_GATHERS:
    use_iovecs(walk, 1, USED_TO_READ);
    break;
  case ROLE_READS_PROCESS:
    use_iovecs(walk, 3, USED_TO_READ);
    break;
  case ROLE_WRITES_PROCESS:
    use_iovecs(walk, 1, USED_TO_READ);
    use_iovecs(walk, 3, USED_TO_WRITE);
    break;
  case ROLE_LOOKS_UP:
    look_up(walk, gifts);
    break;
  case ROLE_DESCRIBES:
    describe(walk);
    break;
  case ROLE_FINDS_THREAD_VARIABLE:
    find_thread_variable(walk, gifts);
    break;
  default:
    break;
  }
}

// A TLS descriptor's function gives what its slot stands for, and keeps all other registers.
bool call_tls_descriptor(struct walk *walk, const struct value *target) {
  if (!is_plain(target, VALUE_ADDRESS) || !is_thread_address(target->origin))
    return false;
  state_set(&walk->state, walk->hooks->result, *target);
  return true;
}

// Rust's backtraces start above a function that passes its own address, which is then compared with
// the start of each frame's function. It is the first argument, or follows the result's address.
void note_own_address(struct walk *walk, const struct value *target) {
  if (!walk->slots->asks_for_enclosing || walk->depth || walk->state.entered)
    return;
  const struct region *region = input_region_around(walk->input, walk->state.address);
  uint64_t own = region ? region->address : 0;
  for (unsigned i = 0; i < 2 && target->origin != own; i++) {
    struct value argument = argument_at(walk, i);
    if (is_plain(&argument, VALUE_ADDRESS) && amount_of(&argument) == own)
      note_use(walk, USED_AS_BOUND, argument, NO_EXTENT, 1);
  }
}

// GNAT's tracebacks leave out what lies between two functions that only return their own addresses.
uint64_t landmark_of(const struct input *input, const struct summary *summary) {
  const struct gift *gift = summary->gifts.items;
  if (summary->gifts.count != 1 || gift->is_stored || !is_plain(&gift->value, VALUE_ADDRESS))
    return 0;
  uint64_t address = amount_of(&gift->value);
  const struct region *region = input_region_around(input, address);
  return region && region->address == summary->function && region->size <= LONGEST_LANDMARK
             ? address
             : 0;
}
