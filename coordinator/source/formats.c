#include "coordinator/source/formats.h"

#include "coordinator/source/container/container.h"
#include "coordinator/source/deb/deb.h"
#include "coordinator/source/rpm/rpm.h"

const struct package_format *const package_formats[] = {
    &deb_format,
    &rpm_format,
    &container_format,
};
const size_t package_format_count = COUNT_OF(package_formats);

const struct package_format *package_format_of(const char *path, struct bytes start) {
  for (size_t i = 0; i < package_format_count; i++)
    if (package_formats[i]->recognize(path, start))
      return package_formats[i];
  return NULL;
}

const struct package_manager *package_manager_named(const char *name) {
  for (size_t i = 0; i < package_format_count; i++)
    if (package_formats[i]->manager && !strcmp(package_formats[i]->manager->name, name))
      return package_formats[i]->manager;
  return NULL;
}
