#pragma once

#include "collective/catalogue.hpp"

namespace tutti {

std::vector<Algorithm> allreduce_algorithms();

}  // namespace tutti
