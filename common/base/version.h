// The release, as --version and reports give it.
#pragma once

#define BFARM_VERSION "0.1.0"
