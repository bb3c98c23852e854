#include "support/steal_time.hpp"

#include <unistd.h>

#include <fstream>
#include <string>

namespace tutti {

Seconds steal_time() {
  constexpr int fields_before_steal = 8;  // see proc_stat(5)
  std::ifstream statistics("/proc/stat");
  std::string skipped;
  for (int field = 0; field < fields_before_steal; ++field) statistics >> skipped;
  double ticks = 0;
  statistics >> ticks;
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace tutti
