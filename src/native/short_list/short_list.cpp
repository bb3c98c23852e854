#include "native/short_list/short_list.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "platform/cluster.hpp"
#include "platform/machine.hpp"
#include "search/cost_selector.hpp"
#include "select/load.hpp"

namespace tutti::native {
namespace {

// The built-in machine of the nearest kind, with the job's own link between nodes.
Machine machine_like(const ShortListRequest& request) {
  constexpr Seconds quickest_through_a_kernel = 5e-6;
  const std::string name = request.link.latency < quickest_through_a_kernel ? "infiniband" : "ethernet";
  Machine machine = read_machine(platform_text(name), name);
  machine.node.cores = request.shape.layout.most_per_node();
  machine.network = {};
  if (request.link.bandwidth > 0) {
    machine.adapter = {.bandwidth = request.link.bandwidth, .latency = request.link.latency / 2};
  }
  return machine;
}

// What the probe cannot see may be worse than assumed: the cost of each message, and of a rendezvous.
Machine with_dearer_messages(Machine machine) {
  Machine::Messages& messages = machine.messages;
  messages.header_bytes *= 8;
  messages.send_overhead *= 4;
  messages.receive_overhead *= 4;
  messages.eager_limit /= 2;
  messages.half_duplex = true;
  // A handshake may queue behind the data that is on its way.
  messages.rendezvous_overhead += static_cast<double>(2 * messages.eager_limit) / machine.adapter.bandwidth;
  return machine;
}

// The most promising first. Many algorithms come to the same messages on a given layout, and two stand for those.
std::vector<Spec> distinct_favourites(const Machine& machine, const ShortListRequest& request) {
  const Layout layout = request.shape.layout;
  const std::unique_ptr<Platform> platform = make_platform(machine, layout.nodes());
  const search::CostSelector model(*platform, {}, load_selector({}).selector);
  std::vector<Spec> specs = model.shortlist(request.shape, request.bytes, 3 * request.most);

  // With one node, or one rank on each, an algorithm by levels is only its remaining phase.
  const Shape shape = regular_shape(request.shape.collective, layout, request.bytes);
  std::erase_if(specs, [&](const Spec& spec) {
    const Plan plan(model, shape, spec);
    return std::ranges::any_of(plan.phases(), [&](const Plan::PhasePlan* phase) {
      return phase->plan->shape().collective == shape.collective && phase->plan->shape().size() == shape.size();
    });
  });

  std::vector<Spec> distinct;
  std::vector<search::Estimate> costs;
  for (const Spec& spec : specs) {
    const search::Estimate cost = model.estimator().estimate(Plan(model, shape, spec), request.bytes);
    const auto is_alike = [&](const search::Estimate& other) {
      return other.messages == cost.messages && std::abs(other.seconds - cost.seconds) < 1e-4 * cost.seconds;
    };
    if (std::ranges::count_if(costs, is_alike) < 2) distinct.push_back(spec);
    costs.push_back(cost);
    if (distinct.size() == request.most) break;
  }
  return distinct;
}

}  // namespace

// The two machines take turns to name one.
void tutti_short_list(const ShortListRequest& request, std::vector<std::string>& specs) {
  const Machine machine = machine_like(request);
  const std::array lists = {distinct_favourites(machine, request),
                            distinct_favourites(with_dearer_messages(machine), request)};
  for (std::size_t place = 0; place < request.most; ++place) {
    for (const std::vector<Spec>& list : lists) {
      if (place >= list.size() || specs.size() == request.most) continue;
      if (std::string text = list[place].text(); std::ranges::count(specs, text) == 0) specs.push_back(std::move(text));
    }
  }
}

}  // namespace tutti::native
