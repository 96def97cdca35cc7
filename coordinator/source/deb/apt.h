// Debian packages as apt and dpkg see them.
#pragma once

#include "coordinator/source/package/manager.h"

extern const struct package_manager apt_manager;
