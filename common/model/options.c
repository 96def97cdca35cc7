#include "common/model/options.h"

const struct switch_info switch_infos[SWITCH_COUNT] = {
#define X(constant, key, initial, description) {key, initial, description},
    SWITCHES(X)
#undef X
};

RECORD_TYPE(options, UNSIGNED_FIELD(options, mode), UNSIGNED_FIELD(options, seed),
            UNSIGNED_FIELD(options, switches));

struct options default_options(void) {
  struct options options = {.mode = MODE_OPTIMIZE};
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    set_switch(&options, which, switch_infos[which].initial);
  return options;
}

void set_switch(struct options *options, enum option_switch which, bool on) {
  options->switches &= ~((uint64_t)1 << which);
  options->switches |= (uint64_t)on << which;
}
