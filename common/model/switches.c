#include "common/model/switches.h"

const struct switch_info switch_infos[SWITCH_COUNT] = {
#define X(constant, key, initial, description) {key, initial, description},
    SWITCHES(X)
#undef X
};

switch_set default_switches(void) {
  switch_set switches = 0;
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    switches |= (switch_set)switch_infos[which].initial << which;
  return switches;
}
