#include "coordinator/source/container/stack.h"

#include <limits.h>

#include "coordinator/files/path.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"
// aufs kept the targets of hard links under such names. They are no part of the root.
#define PRIVATE_PREFIX ".wh..wh."

enum {
  LONGEST_CHAIN = 40,
  NODE_STEPS = 16,  // So that the limit on steps is one on memory too, with a step for
  BYTES_A_STEP = 8, // so many bytes of a path.
};

struct stack_node {
  struct stacked_file file;
  struct stack_node *parent;
  VECTOR(struct stack_node *) children; // Some may be gone.
  size_t number;
  uint32_t written_in; // The latest layer that has it, or anything below it.
  uint32_t cleared_in; // The latest that hid all that lower ones have below it.
  bool is_gone;
};

static const struct change implied_folder = {.header.mode = S_IFDIR | S_IRWXU | S_IRGRP | S_IXGRP |
                                                            S_IROTH | S_IXOTH};

static bool is_folder(const struct stack_node *node) {
  return S_ISDIR(node->file.change->header.mode);
}

static struct stack_node *child_of(const struct stack *stack, const struct stack_node *folder,
                                   struct bytes name) {
  uint64_t number = table_get(&stack->names, table_key_of(name, folder->number));
  struct stack_node *child = number ? stack->nodes.items[number - 1] : NULL;
  return child && !child->is_gone ? child : NULL;
}

static void spend(struct stack *stack, uint64_t steps) {
  stack->steps -= min_u64(steps, stack->steps);
}

static void mark_written(const struct stack *stack, struct stack_node *node) {
  for (; node && node->written_in != stack->layer_count; node = node->parent)
    node->written_in = stack->layer_count;
}

static struct stack_node *add_node(struct stack *stack, struct stack_node *folder,
                                   struct bytes name) {
  struct stack_node *node = arena_new(stack->arena, struct stack_node);
  vector_push(stack->arena, &stack->nodes, node);
  *node =
      (struct stack_node){{"", .change = &implied_folder}, folder, .number = stack->nodes.count};
  if (!folder)
    return node;
  node->file.path = arena_format(stack->arena, "%s%s%.*s", folder->file.path,
                                 folder->parent ? "/" : "", (int)name.size, name.data);
  spend(stack, NODE_STEPS + strlen(node->file.path) / BYTES_A_STEP);
  vector_push(stack->arena, &folder->children, node);
  *table_put(&stack->names, table_key_of(name, folder->number)) = node->number;
  mark_written(stack, node);
  return node;
}

struct descent {
  struct stack *stack;
  bool makes_folders;
  unsigned links;
};

// As the kernel would after chroot(). NULL if the path leads to no folder.
static struct stack_node *descend(struct descent *descent, struct stack_node *node,
                                  struct bytes path) {
  struct stack *stack = descent->stack;
  if (bytes_start_with(path, "/"))
    node = stack->nodes.items[0];
  for (size_t start = 0, size; node && start < path.size; start += size + 1) {
    const uint8_t *slash = memchr(path.data + start, '/', path.size - start);
    size = slash ? (size_t)(slash - path.data) - start : path.size - start;
    struct bytes name = {path.data + start, size};
    spend(stack, 1);
    if (bytes_equal(name, text_bytes("..")) && node->parent)
      node = node->parent;
    if (!size || bytes_equal(name, text_bytes(".")) || bytes_equal(name, text_bytes("..")))
      continue;
    struct stack_node *child = child_of(stack, node, name);
    if (!child && descent->makes_folders && strlen(node->file.path) + size < PATH_MAX)
      child = add_node(stack, node, name);
    if (!child || is_folder(child))
      node = child;
    else if (child->file.change->target && ++descent->links <= LONGEST_CHAIN)
      node = descend(descent, node, text_bytes(child->file.change->target));
    else
      node = NULL;
  }
  return node;
}

static struct stack_node *folder_of(struct stack *stack, const char *path, bool makes_folders) {
  struct bytes folder = {(const uint8_t *)path, (size_t)(path_name(path) - path)};
  return descend(&(struct descent){stack, .makes_folders = makes_folders}, stack->nodes.items[0],
                 folder);
}

static void hide(struct stack *stack, struct stack_node *node);

static void hide_children(struct stack *stack, struct stack_node *folder) {
  if (folder->cleared_in == stack->layer_count)
    return;
  folder->cleared_in = stack->layer_count;
  size_t kept = 0;
  vector_each (child, &folder->children) {
    hide(stack, *child);
    if (!(*child)->is_gone)
      folder->children.items[kept++] = *child;
  }
  folder->children.count = kept;
}

// A whiteout spares what its own layer has, whether that comes before it or after.
static void hide(struct stack *stack, struct stack_node *node) {
  if (node->written_in == stack->layer_count)
    hide_children(stack, node);
  else
    node->is_gone = true;
}

static bool apply_whiteout(struct stack *stack, const char *path, struct error *error) {
  const char *name = path_name(path) + strlen(WHITEOUT);
  if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
    return fail(error, "a layer's whiteout %s leads outside its folder", path);
  struct stack_node *folder = folder_of(stack, path, true);
  struct stack_node *node = folder ? child_of(stack, folder, text_bytes(name)) : NULL;
  if (folder && !strcmp(path_name(path), OPAQUE_WHITEOUT))
    hide_children(stack, folder);
  else if (node)
    hide(stack, node);
  return true;
}

// The name gets the file as it is now. A later layer that replaces one name leaves the other.
static bool follow_hard_link(struct stack *stack, struct stacked_file *file, struct error *error) {
  const struct change *link = file->change;
  const struct stack_node *folder = folder_of(stack, link->same_as, false);
  const struct stack_node *node =
      folder ? child_of(stack, folder, text_bytes(path_name(link->same_as))) : NULL;
  if (!node || is_folder(node))
    return fail(error, DAMAGED_IMAGE "%s is a hard link to %s, which is no file in its layers",
                link->header.path, link->same_as);
  *file = node->file;
  return true;
}

static bool apply_file(struct stack *stack, struct stacked_file file, struct error *error) {
  const char *path = file.change->header.path;
  struct bytes name = text_bytes(path_name(path));
  if (file.change->same_as && !follow_hard_link(stack, &file, error))
    return false;
  struct stack_node *folder = folder_of(stack, path, true);
  if (!folder)
    return fail(error, DAMAGED_IMAGE "a layer has %s, but the way there is not through folders",
                path);
  struct stack_node *node = child_of(stack, folder, name);
  if (node && !(is_folder(node) && S_ISDIR(file.change->header.mode)))
    node->is_gone = true;
  if (!node || node->is_gone)
    node = add_node(stack, folder, name);
  file.path = node->file.path;
  node->file = file;
  mark_written(stack, node);
  return true;
}

static bool is_private(const char *path) {
  return bytes_start_with(text_bytes(path), PRIVATE_PREFIX) && strcmp(path, OPAQUE_WHITEOUT) != 0;
}

bool stack_apply(struct stack *stack, const change_vector *changes, struct error *error) {
  if (!stack->nodes.count)
    add_node(stack, NULL, (struct bytes){0});
  uint64_t origin = (uint64_t)stack->layer_count++ << ORIGIN_LAYER_SHIFT;
  vector_each (change, changes) {
    const char *path = change->header.path;
    struct stacked_file file = {.origin = origin++, .change = change};
    bool is_whiteout = bytes_start_with(text_bytes(path_name(path)), WHITEOUT) && !is_private(path);
    if (*path &&
        !(is_whiteout ? apply_whiteout(stack, path, error) : apply_file(stack, file, error)))
      return false;
    spend(stack, 1);
    if (!stack->steps)
      return fail(error, "its layers exceed the limit on files and on links that lead to them");
  }
  return true;
}

// A folder comes before all that is in it.
stacked_file_vector stack_files(const struct stack *stack) {
  stacked_file_vector files = {0};
  vector_each (item, &stack->nodes) {
    struct stack_node *node = *item;
    node->is_gone |= node->parent && (node->parent->is_gone || is_private(node->file.path));
    if (!node->is_gone)
      vector_push(stack->arena, &files, node->file);
  }
  vector_sort_by_text(&files);
  return files;
}

void stack_free(struct stack *stack) {
  table_free(&stack->names);
}
