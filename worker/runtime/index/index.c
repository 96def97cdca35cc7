// glibc's loader looks for a symbol in one object after another, and most do not have it. This code
// runs before each such search, and moves its start past objects whose hash tables lack the
// symbol's hash. The search would have done nothing there, so it finds what it would have found.
//
// The index covers the objects that the program starts with. They lead the global scope for good,
// since dlopen only appends to it, and dlclose removes only what dlopen has added. It is built by
// the first search of that scope, before any code of the program runs, and never changes once that
// runs. So threads and signal handlers need no lock.
#include "worker/runtime/index/index.h"
#include "worker/runtime/system.h"

enum {
  FEWEST_OBJECTS = 12,
  SLOTS_PER_SYMBOL = 4,
  MOST_SYMBOLS = 1 << 26,
  // What building costs, in looks at an object that lacks a symbol.
  COST_OF_A_SYMBOL = 2,
  COST_OF_AN_INDEX = 4000,
  GAIN_OF_FETCHING = 20, // For each look-up, in the same unit.
  STANDARD_ERROR = 2,
};

// struct r_debug, which is public.
struct debugger_view {
  int version;
  const struct object *program;
};

// struct sym_val
struct match {
  const void *symbol;
  const struct object *object;
};

union argument {
  const void *pointer;
  uint64_t number;
};

// Where the entry has the arguments of the search.
struct search {
  union argument *in_registers;
  union argument *on_stack;
};

#pragma GCC visibility push(hidden)
extern const struct index_parameters index_parameters;
int loader_search(union argument name, union argument hash, union argument old_hash,
                  union argument reference, struct match *result, const struct scope *scope,
                  union argument start, union argument version, union argument flags,
                  union argument skipped, union argument class, union argument referrer);
void advance_search(union argument *in_registers, union argument *on_stack);
#pragma GCC visibility pop

static const struct index no_index = {0};

static union argument *argument(struct search search, unsigned number) {
  return number < REGISTER_ARGUMENTS ? &search.in_registers[number]
                                     : &search.on_stack[number - REGISTER_ARGUMENTS];
}

// The compiler must not take the result for a part of the constant parameters.
static void *place_at(int64_t distance) {
  char *origin;
  __asm__("" : "=r"(origin) : "0"(&index_parameters));
  return origin + distance;
}

static void describe(const struct object *object, struct indexed_object *indexed) {
  indexed->object = object;
  indexed->hash_table = hash_table_of(object);
  indexed->hashed = hashed_symbols(indexed->hash_table);
  indexed->symbols = symbols_of(object);
  indexed->data = data_relocations_of(object);
  indexed->calls = call_relocations_of(object);
}

// Backwards, so that earlier objects overwrite later ones.
static void fill(struct index *index, const struct object *const *objects) {
  uint64_t lines = index->lines;
  uint8_t *ranks = index->ranks;
  for (uint32_t position = index->last + 1; position--;) {
    struct indexed_object *object = &index->objects[position];
    describe(objects[position], object);
    const uint32_t *hashes = chains_of(object->hash_table) + object->hashed.first;
    uint8_t rank = (uint8_t)(FIRST_RANK - (position >> index->shift));
    for (uint32_t left = object->hashed.count; left--;) {
      struct slots slots = slots_of(lines, *hashes++);
      ranks[slots.one] = ranks[slots.other] = rank;
    }
  }
}

// The loader itself maps memory with these flags as it starts, so a seccomp filter sees nothing
// new.
static struct index *allocate(uint32_t objects, uint64_t symbols) {
  uint64_t lines = symbols * SLOTS_PER_SYMBOL / LINE_SIZE + 1;
  size_t size = sizeof(struct index) + lines * LINE_SIZE + objects * sizeof(struct indexed_object);
  union argument memory = {.number = (uint64_t)call(SYS_MMAP, 0, size, PROT_READ_WRITE,
                                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
  if ((int64_t)memory.number <= 0)
    return NULL;
  struct index *index = (struct index *)memory.pointer;
  index->lines = lines;
  index->objects = (struct indexed_object *)(index->ranks + lines * LINE_SIZE);
  index->last = objects - 1;
  while (index->last >> index->shift >= FIRST_RANK)
    index->shift++;
  return index;
}

static bool pays(uint64_t looks, uint64_t symbols) {
  return index_parameters.is_checking || looks > symbols * COST_OF_A_SYMBOL + COST_OF_AN_INDEX;
}

// It ends before the first object that has no GNU hash table.
static struct index *build(struct scope initial) {
  uint32_t count = 0;
  uint64_t looks = 0;
  for (; count < initial.count && hash_table_of(initial.objects[count]); count++) {
    const struct object *object = initial.objects[count];
    size_t lookups =
        estimate_lookups(data_relocations_of(object)) + call_relocations_of(object).count;
    // An object mostly binds to itself and to those that it needs, which come after it.
    looks += lookups * (count + GAIN_OF_FETCHING);
  }
  if (!count || !pays(looks, 0))
    return NULL;
  uint64_t symbols = 0;
  for (uint32_t i = 0; i < count; i++)
    symbols += hashed_symbols(hash_table_of(initial.objects[i])).count;
  struct index *index =
      symbols <= MOST_SYMBOLS && pays(looks, symbols) ? allocate(count, symbols) : NULL;
  if (index)
    fill(index, initial.objects);
  return index;
}

// A scope that was too short at first may have grown by dlopen since. The loader keeps a copy of
// the initial one among the variables that it makes read-only before the program starts.
static bool is_initial(struct scope scope) {
  const union argument *words = place_at(index_parameters.constants);
  for (size_t i = 1; i < index_parameters.constants_size / sizeof *words; i++)
    if (words[i - 1].pointer == scope.objects && (uint32_t)words[i].number == scope.count)
      return true;
  return false;
}

static __attribute__((noinline)) const struct index *decide(struct search search) {
  const struct scope *scope = argument(search, SEARCH_SCOPE)->pointer;
  const int *is_secure = place_at(index_parameters.secure);
  struct scope initial = {__atomic_load_n(&scope->objects, __ATOMIC_RELAXED), scope->count};
  uint32_t hash = (uint32_t)argument(search, SEARCH_HASH)->number;
  if (*is_secure || !is_initial(initial) ||
      hash != hash_of_name(argument(search, SEARCH_NAME)->pointer))
    return &no_index;
  struct index *index = build(initial);
  if (!index)
    return &no_index;
  index->scope = scope;
  return index;
}

static bool is_global(const struct scope *scope) {
  const struct debugger_view *view = place_at(index_parameters.debug);
  return scope->objects[0] == view->program;
}

static void complain(const char *text) {
  size_t size = 0;
  while (((const volatile char *)text)[size]) // Or the compiler would call strlen.
    size++;
  call(SYS_WRITE, STANDARD_ERROR, text, size);
}

// The stock search is one of the objects that are to be passed over, and then one of the rest. So
// the two differ only if the first part finds something. Comparing the results of two whole
// searches would show less: the first to find a unique symbol decides what the second gets.
static __attribute__((noinline)) void check_passed_objects(struct search search, uint32_t count) {
  const struct scope *scope = argument(search, SEARCH_SCOPE)->pointer;
  struct match match = {0};
  int found = loader_search(*argument(search, SEARCH_NAME), *argument(search, SEARCH_HASH),
                            *argument(search, SEARCH_OLD_HASH), *argument(search, SEARCH_REFERENCE),
                            &match, &(struct scope){scope->objects, count},
                            *argument(search, SEARCH_START), *argument(search, SEARCH_VERSION),
                            *argument(search, SEARCH_FLAGS), *argument(search, SEARCH_SKIPPED),
                            *argument(search, SEARCH_CLASS), *argument(search, SEARCH_REFERRER));
  if (!found && !match.symbol)
    return;
  complain("bfarm: the index of symbols would change the binding of ");
  complain(argument(search, SEARCH_NAME)->pointer);
  complain("\n");
  __builtin_trap();
}

// A process with few objects never touches the page of the state.
void advance_search(union argument *in_registers, union argument *on_stack) {
  struct search search = {in_registers, on_stack};
  const struct scope *scope = argument(search, SEARCH_SCOPE)->pointer;
  if (scope->count < (index_parameters.is_checking ? 2 : FEWEST_OBJECTS))
    return;
  struct index **state = place_at(index_parameters.state);
  struct index *index = __atomic_load_n(state, __ATOMIC_ACQUIRE);
  if (!index && is_global(scope)) {
    index = (struct index *)decide(search);
    __atomic_store_n(state, index, __ATOMIC_RELEASE);
  }
  if (!index || index->scope != scope)
    return;
  const void *referrer = argument(search, SEARCH_REFERRER)->pointer;
  if (fetch_is_due(&index->fetcher, referrer, argument(search, SEARCH_REFERENCE)->pointer))
    fetch_ahead(index, referrer);
  uint32_t start = first_candidate(index, (uint32_t)argument(search, SEARCH_HASH)->number);
  if (start <= argument(search, SEARCH_START)->number)
    return;
  if (index_parameters.is_checking)
    check_passed_objects(search, start);
  argument(search, SEARCH_START)->number = start;
}
