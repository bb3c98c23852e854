#pragma once

#include "platform/simgrid/declarations.hpp"

namespace tutti::inline platform {

// <route>, <zoneRoute>, <bypassRoute> and <bypassZoneRoute>.
bool is_route_tag(const Element& element);

// Gives the route to `zone`, in which the tag stands; a bypass goes to the lowest zone that holds both its ends.
// Throws InputError.
void read_route_tag(const Element& element, Zone& zone, const Declarations& declared);

}  // namespace tutti::inline platform
