#pragma once

#include "coordinator/trial/lineup.h"

// For a lineup on which the commands of "check" cannot be run.
void leave_unchecked(struct lineup *lineup);
