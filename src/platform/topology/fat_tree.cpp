#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "platform/limits.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::inline platform {
namespace {

// Destination-mod-k routing, with SimGrid's choice among parallel cables. A vertex is known by the subtree that it
// serves and by which of that subtree's equivalent switches, or copies, it is.
class FatTree final : public Topology {
 public:
  FatTree(const std::vector<TreeLevel>& levels, HostId first_host) : first_host_(first_host) {
    within_limit(std::ssize(levels), most_levels, "levels");
    hosts = 1;
    for (const TreeLevel& level : levels) {
      hosts =
          within_limit(std::int64_t{hosts} * within_limit(level.children, most_hosts, "hosts"), most_hosts, "hosts");
    }
    const auto checked = [](std::int64_t count) { return within_limit(count, most_links, "links"); };
    vertices = hosts;
    Vertex first_child = 0;
    std::int64_t subtrees = hosts;
    std::int32_t copies = 1;
    for (const TreeLevel& level : levels) {
      const Tier& tier = tiers_.emplace_back(Tier{checked(level.children), checked(level.parents),
                                                  checked(level.cables), copies, first_child, vertices, cables});
      cables = checked(cables + checked(subtrees * copies * level.parents) * level.cables);
      subtrees /= tier.children;
      copies *= tier.parents;
      first_child = vertices;
      vertices = checked(vertices + subtrees * copies);
    }
    description = fmt::format("fat tree of {} level{} and {} switches", levels.size(), levels.size() == 1 ? "" : "s",
                              vertices - hosts);
  }

  void write_route(HostId from, HostId to, const RouteWriter& route) const override {
    struct Descent {
      Vertex parent;
      CableId first_cable;
      std::int32_t child;  // among the parent's children
    };
    std::array<Descent, most_levels> descents;  // the climb fills those that are read
    std::size_t height = 0;
    std::int32_t source = from;  // subtrees
    std::int32_t target = to;
    std::int32_t copy = 0;
    std::int32_t choices = to + first_host_;
    do {
      const Tier& tier = tiers_[height];
      const std::int32_t parent = choices % tier.parents;
      choices /= tier.parents;
      route.pass(tier.first_child + source * tier.child_copies + copy);
      route.cross(tier.cable(source, copy, parent) + (tier.cables == 1 ? 0 : choices % tier.cables),
                  Direction::forward);
      Descent& descent = descents[height++];
      descent.first_cable = tier.cable(target, copy, parent);
      descent.child = target % tier.children;
      source /= tier.children;
      target /= tier.children;
      copy += parent * tier.child_copies;
      descent.parent = tier.first_switch + target * tier.child_copies * tier.parents + copy;
    } while (source != target);

    // Each switch takes the first port to the right child that is numbered above the port just used, if it has one.
    std::int32_t port = std::numeric_limits<std::int32_t>::max() - 1;
    while (height-- > 0) {
      const Tier& tier = tiers_[height];
      const Descent& descent = descents[height];
      std::int32_t number = 0;
      if (tier.cables > 1 && port >= descent.child) {
        number = (port - descent.child) / tier.children + 1;
        if (number >= tier.cables) number = (from + first_host_) % tier.cables;
      }
      port = number * tier.children + descent.child;
      route.cross(descent.first_cable + number, Direction::backward);
      route.pass(descent.parent);
    }
    route.pass(to);
  }

  Cable cable(CableId cable) const override {
    const Tier& tier = *--std::ranges::upper_bound(tiers_, cable, {}, &Tier::first_cable);
    const std::int32_t pair = (cable - tier.first_cable) / tier.cables;
    const std::int32_t child = pair / tier.parents;
    const std::int32_t subtree = child / tier.child_copies / tier.children;
    const std::int32_t copy = pair % tier.parents * tier.child_copies + child % tier.child_copies;
    return {.from = tier.first_child + child,
            .to = tier.first_switch + subtree * tier.child_copies * tier.parents + copy,
            .is_adapter = tier.first_child == 0,
            .number = (cable - tier.first_cable) % tier.cables};
  }

  std::string switch_name(Vertex vertex) const override {
    const auto above = std::ranges::upper_bound(tiers_, vertex, {}, &Tier::first_switch);
    return fmt::format("switch{}.{}", above - tiers_.begin(), vertex - above[-1].first_switch);
  }

 private:
  // One level of switches, with the cables below it.
  struct Tier {
    std::int32_t children;
    std::int32_t parents;
    std::int32_t cables;
    std::int32_t child_copies;
    Vertex first_child;
    Vertex first_switch;
    CableId first_cable;

    CableId cable(std::int32_t subtree, std::int32_t copy, std::int32_t parent) const {
      return first_cable + ((subtree * child_copies + copy) * parents + parent) * cables;
    }
  };

  std::vector<Tier> tiers_;
  HostId first_host_;
};

}  // namespace

std::unique_ptr<Topology> make_fat_tree(const std::vector<TreeLevel>& levels, HostId first_host) {
  return std::make_unique<FatTree>(levels, first_host);
}

}  // namespace tutti::inline platform
