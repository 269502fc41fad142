// session/machine.h: what this process may use of the machine, for the defaults of settings.
#pragma once

#include <cstddef>

#include "quern/expr/time_zone.h"

namespace quern {

/// Both respect the limits of a container (cgroup v2).
size_t available_cpus();
size_t available_memory();

/// From TZ, or else /etc/localtime. UTC if neither names a known zone.
TimeZone system_time_zone();

}  // namespace quern
