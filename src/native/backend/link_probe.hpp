#pragma once

#include "native/backend/route.hpp"
#include "native/short_list/short_list.hpp"

namespace tutti::native {

// Times a few messages from rank 0 to `other`. Any rank may call it, those two must, and rank 0 gets the result.
// Throws MpiError.
LinkFigures probe_link(const Route& route, Rank rank, Rank other);

}  // namespace tutti::native
