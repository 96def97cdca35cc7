#include "coordinator/batch/installable.h"

#include "coordinator/batch/release.h"
#include "coordinator/source/formats.h"

// What is known of the systems that one manager's packages go to.
struct clients {
  struct batch *batch;
  const struct package_manager *manager;
  struct arena arena;
  struct system_facts system;
  text_vector pool_architectures;
  bool has_unsure_twins; // A package that has twins goes out alone, for want of evidence of any.
};

static void survey(struct clients *clients) {
  const struct batch *batch = clients->batch;
  const struct package_manager *manager = clients->manager;
  struct arena *arena = &clients->arena;
  struct system_facts *system = &clients->system;
  if (manager->describe_system && !manager->describe_system(batch->manifest->root, arena, system))
    manager->describe_system("/", arena, system);
  vector_each (package, &batch->pool) {
    const struct package_facts *facts = &(*package)->facts;
    if ((*package)->manager != manager)
      continue;
    vector_append(arena, &system->ceilings, facts->ceilings.items, facts->ceilings.count);
    if (facts->architecture)
      vector_push(arena, &clients->pool_architectures, facts->architecture);
  }
  vector_sort_by_text(&system->ceilings);
  texts_sort(&system->architectures);
  texts_sort(&clients->pool_architectures);
}

static bool allows(const struct clients *clients, const struct version_ceiling *ceiling,
                   const char *version) {
  int order = clients->manager->compare_versions(version, ceiling->version);
  return order < 0 || (!order && ceiling->allows_version);
}

static const char *find_ceiling(struct clients *clients, const struct package *package) {
  const ceiling_vector *ceilings = &clients->system.ceilings;
  const char *name = package->facts.name;
  const char *version = name_release(clients->batch, package, 1, &clients->arena).version;
  const struct version_ceiling *ceiling = vector_find_text(ceilings, name);
  if (!ceiling)
    return NULL;
  while (ceiling > ceilings->items && !strcmp(ceiling[-1].name, name))
    ceiling--;
  const char *holder = NULL;
  for (; ceiling < ceilings->items + ceilings->count && !strcmp(ceiling->name, name); ceiling++)
    if (strcmp(ceiling->holder, name) != 0 && allows(clients, ceiling, package->facts.version) &&
        !allows(clients, ceiling, version) && (!holder || strcmp(ceiling->holder, holder) < 0))
      holder = ceiling->holder;
  return holder ? arena_format(&clients->arena,
                               "%s could not be installed beside a later version of it", holder)
                : NULL;
}

static const char *find_missing(const struct package *package, const text_vector *architectures) {
  vector_each (architecture, architectures) {
    bool is_there = false;
    vector_each (twin, &package->twins)
      is_there |= !strcmp((*twin)->facts.architecture, *architecture);
    if (!is_there)
      return *architecture;
  }
  return NULL;
}

static const char *find_missing_twin(struct clients *clients, const struct package *package) {
  const text_vector *given = &clients->batch->manifest->architectures;
  const text_vector *installed = &clients->system.architectures;
  if (package->facts.twinship != HAS_TWINS)
    return NULL;
  const char *missing = find_missing(package, given->count ? given : &clients->pool_architectures);
  if (!missing && !given->count && texts_contain(installed, package->facts.architecture))
    missing = find_missing(package, installed);
  clients->has_unsure_twins |= !missing && !given->count && package->twins.count == 1;
  return missing ? arena_format(&clients->arena,
                                "all its architectures must have one version, and %s %s for %s is "
                                "not among the images",
                                package->facts.name, package->facts.version, missing)
                 : NULL;
}

static const char *find_unwilling_twin(struct clients *clients, const struct package *package) {
  vector_each (twin, &package->twins)
    if (*twin != package &&
        ((*twin)->is_excluded || (*twin)->item.outcome.status != STATUS_UNCHANGED))
      return arena_format(
          &clients->arena, "all its architectures must have one version, and %s is %s",
          (*twin)->item.input->path,
          (*twin)->is_excluded ? "excluded" : status_name((*twin)->item.outcome.status));
  return NULL;
}

static bool may_be_released(const struct package *package) {
  vector_each (member, &package->members)
    if (candidate_is_rewritten((*member)->candidate))
      return true;
  vector_each (served, &package->served)
    if (candidate_is_rewritten(served->member->candidate))
      return true;
  return has_clients(package);
}

static void judge(struct clients *clients, struct package *package) {
  const char *bar = find_ceiling(clients, package);
  bar = bar ? bar : find_missing_twin(clients, package);
  const char *reason = bar ? bar : find_unwilling_twin(clients, package);
  package->is_barred = bar;
  if (!reason)
    return;
  rule_out_members(clients->batch, package, REASON_NOT_INSTALLABLE, reason);
  package->served.count = 0;
}

static void judge_all(struct clients *clients) {
  struct batch *batch = clients->batch;
  bool is_surveyed = false;
  vector_each (package, &batch->packages) {
    if ((*package)->manager != clients->manager || !(*package)->shelved.tree ||
        !may_be_released(*package))
      continue;
    if (!is_surveyed)
      survey(clients);
    is_surveyed = true;
    judge(clients, *package);
  }
  if (clients->has_unsure_twins)
    batch_warn(batch, "some libraries are released for one architecture alone, so a client cannot "
                      "add another; if none does, say so in \"architectures\", and else add the "
                      "other architectures' packages to the images");
}

void bar_uninstallable(struct batch *batch) {
  for (size_t i = 0; i < package_format_count; i++) {
    struct clients clients = {batch, .manager = package_formats[i]->manager};
    if (clients.manager)
      judge_all(&clients);
    arena_release(&clients.arena);
  }
}
