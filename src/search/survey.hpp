#pragma once

#include "collective/plan.hpp"
#include "search/route_table.hpp"

namespace tutti::search {

// What the steps of a few ranks, each taken alone, tell about a call.
struct Survey {
  Seconds least = 0;               // the call takes about this long at least
  Seconds busiest = 0;             // the part of that which is work, and grows with the data
  std::int64_t messages = 0;       // of all ranks, roughly
  std::int64_t node_messages = 0;  // of the first node
  std::int64_t at_once = 0;        // that all ranks post before they first wait
  bool is_ring_like = false;       // a node has a message for about every other node, or more
  bool exchanges = false;          // the root and the last leader both swap data with other nodes
  bool nodes_are_alike = false;    // they send, receive and wait in the same order
  bool peers_are_alike = false;    // and their peers are equally far away, or differ in the same bits
  double lag = 0;                  // the share of a ring-like call by which some ranks start after others
};

// The root is rank 0. It stops, with counts that are too low, as soon as `least` passes the limit.
Survey survey_call(RouteTable& routes, const Plan& plan, Bytes bytes, Seconds limit);

}  // namespace tutti::search
