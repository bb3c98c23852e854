#pragma once

#include "select/rules.hpp"

namespace tutti::tune {

// Drops each rule whose calls the next one would decide in the same way.
void drop_repeated_rules(std::vector<Rule>& rules);

}  // namespace tutti::tune
