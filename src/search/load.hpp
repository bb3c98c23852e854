#pragma once

#include "platform/platform.hpp"
#include "select/load.hpp"

namespace tutti::search {

// The selector for a simulation on this platform, which must outlive it. Unlike load_selector(), it knows `automatic`,
// and searches wherever the settings leave a choice to `tutti`. Throws InputError.
LoadedSelector load_selector_for(const Platform& platform, const Placement& placement, SelectorSettings settings);

// Whether any collective is left to `automatic`.
bool names_automatic(const SelectorSettings& settings);
// Whether these rules may leave a choice to `tutti`, and so to the platform.
bool rests_on_search(const Layers& layers);

}  // namespace tutti::search
