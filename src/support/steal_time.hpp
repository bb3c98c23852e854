#pragma once

#include "support/units.hpp"

namespace tutti {

// How long the host of this virtual machine has kept its cores waiting since it booted, all added up. Zero on bare
// metal.
Seconds steal_time();

}  // namespace tutti
