#include "coordinator/source/formats.h"

#include "coordinator/source/deb/deb.h"

const struct package_format *const package_formats[] = {
    &deb_format,
};
const size_t package_format_count = COUNT_OF(package_formats);
