#include "quern/session/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <thread>

namespace quern {

size_t available_cpus() {
  size_t count = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    count = std::min(count, ceil_div(quota, period));
  }
  return std::max<size_t>(count, 1);
}

size_t available_memory() {
  const size_t physical = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  size_t limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(physical, limit) : physical;
}

TimeZone system_time_zone() {
  char link[PATH_MAX];
  std::string_view name;
  if (const char* variable = std::getenv("TZ")) {
    name = variable + (*variable == ':' ? 1 : 0);
  } else if (const ssize_t length = readlink("/etc/localtime", link, sizeof(link)); length > 0) {
    name = {link, static_cast<size_t>(length)};
  }
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const size_t place = name.find(kFolder); place != std::string_view::npos)
    name.remove_prefix(place + kFolder.size());
  if (name.empty() || name == "Etc/UTC") return {};
  return TimeZone::find(name).value_or(TimeZone());
}

}  // namespace quern
