#include "coordinator/profile/perf/processes.h"

// Just-in-time compilers map without end. The kernel's default limit is the same.
#define MOST_MAPPINGS 65530

const struct process *process_find(const struct processes *processes, uint32_t id) {
  uint64_t place = table_get(&processes->indices, (struct table_key){id, 0});
  return place ? &processes->list.items[place - 1] : NULL;
}

static struct process *find_or_add(struct processes *processes, uint32_t id) {
  uint64_t *place = table_put(&processes->indices, (struct table_key){id, 0});
  if (!*place && processes->unused.count) {
    *place = processes->unused.items[--processes->unused.count] + 1;
  } else if (!*place) {
    vector_push(&processes->arena, &processes->list, {0});
    *place = processes->list.count;
  }
  return &processes->list.items[*place - 1];
}

static size_t first_ending_after(const struct process *process, uint64_t address) {
  return vector_lower_bound(&process->mappings, add_saturating(address, 1));
}

const struct mapping *mapping_around(const struct process *process, uint64_t address) {
  size_t index = first_ending_after(process, address);
  if (index == process->mappings.count)
    return NULL;
  const struct mapping *mapping = &process->mappings.items[index];
  return address >= mapping->start && address < mapping->end ? mapping : NULL;
}

static void add_mapping(struct processes *processes, struct process *process,
                        struct mapping mapping) {
  if (mapping.end <= mapping.start || process->mappings.count >= MOST_MAPPINGS)
    return;
  size_t first = first_ending_after(process, mapping.start);
  size_t end = first;
  while (end < process->mappings.count && process->mappings.items[end].start < mapping.end)
    end++;

  struct mapping pieces[3];
  size_t count = 0;
  if (first < end && process->mappings.items[first].start < mapping.start) {
    pieces[count] = process->mappings.items[first];
    pieces[count++].end = mapping.start;
  }
  if (mapping.file != NO_INDEX)
    pieces[count++] = mapping;
  if (first < end && process->mappings.items[end - 1].end > mapping.end) {
    pieces[count] = process->mappings.items[end - 1];
    pieces[count].offset += mapping.end - pieces[count].start;
    pieces[count++].start = mapping.end;
  }

  vector_reserve(&processes->arena, &process->mappings, COUNT_OF(pieces));
  struct mapping *items = process->mappings.items;
  memmove(items + first + count, items + end, (process->mappings.count - end) * sizeof *items);
  memcpy(items + first, pieces, count * sizeof *items);
  process->mappings.count += count - (end - first);
}

static void clear(struct process *process) {
  process->mappings.count = 0;
  process->other_threads = 0;
  process->leader_exited = false;
}

static void inherit(struct processes *processes, struct process *child, uint32_t parent) {
  clear(child);
  const struct process *source = process_find(processes, parent);
  if (source)
    vector_append(&processes->arena, &child->mappings, source->mappings.items,
                  source->mappings.count);
}

static void end_thread(struct processes *processes, struct process *process, uint32_t id,
                       uint32_t thread) {
  if (thread == id)
    process->leader_exited = true;
  else if (process->other_threads)
    process->other_threads--;
  if (!process->leader_exited || process->other_threads)
    return;
  clear(process);
  vector_push(&processes->arena, &processes->unused, (uint32_t)(process - processes->list.items));
  table_remove(&processes->indices, (struct table_key){id, 0});
}

void processes_change(struct processes *processes, const struct change *change) {
  struct process *process = find_or_add(processes, change->process);
  if (change->kind == CHANGE_MAP)
    add_mapping(processes, process, change->mapping);
  else if (change->kind == CHANGE_EXEC)
    clear(process);
  else if (change->kind == CHANGE_EXIT)
    end_thread(processes, process, change->process, change->other);
  else if (change->other == change->process)
    process->other_threads++;
  else
    inherit(processes, process, change->other);
}

void processes_free(struct processes *processes) {
  table_free(&processes->indices);
  arena_release(&processes->arena);
}
