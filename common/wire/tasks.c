#include "common/wire/tasks.h"

RECORD_TYPE(image_name, TEXT_FIELD(image_name, path), PLAIN_FIELD(image_name, digest));
