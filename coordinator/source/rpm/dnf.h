// RPM packages as rpm and dnf see them.
#pragma once

#include "coordinator/source/package/manager.h"

extern const struct package_manager dnf_manager;
