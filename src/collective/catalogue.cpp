#include "collective/catalogue.hpp"

#include <stdexcept>

#include "collective/algorithms/families.hpp"
#include "collective/plugins.hpp"
#include "collective/vendors/vendors.hpp"

namespace tutti::inline collective {
namespace {

using Catalogue = std::array<Family, all_collectives.size()>;

void add_alias(Family& family, std::string name, const VendorName& row) {
  const std::size_t open = row.spec.find('(');
  const auto entry = std::ranges::find(family, row.spec.substr(0, open), &Algorithm::name);
  if (entry == family.end()) throw std::logic_error("the alias " + name + " names no algorithm");
  const std::string_view settings = open == row.spec.npos ? "" : row.spec.substr(open + 1, row.spec.size() - open - 2);
  entry->aliases.push_back({std::move(name), settings, row.stands_in_for});
}

Catalogue build_catalogue() {
  Catalogue catalogue;
  for (const auto family :
       {allgather_algorithms, allgather_by_node_algorithms, allreduce_algorithms, allreduce_composed_algorithms,
        alltoall_algorithms, alltoall_combining_algorithms, barrier_algorithms, bcast_algorithms,
        bcast_by_node_algorithms, gather_algorithms, reduce_algorithms, reduce_scatter_algorithms, scan_algorithms,
        scatter_algorithms, pipelined_by_node_algorithms}) {
    for (Algorithm& algorithm : family()) catalogue[index_of(algorithm.collective)].push_back(std::move(algorithm));
  }
  for (const VendorNames& vendor :
       {open_mpi_names(), mpich_names(), intel_names(), mvapich_names(), mvapich2_names(), smpi_names()}) {
    for (const VendorName& row : vendor.names) {
      Family& family = catalogue[index_of(row.collective)];
      const std::string prefix = std::string(vendor.prefix) + ':';
      for (int number = row.number; number != 0 && number <= row.last_number; ++number) {
        add_alias(family, prefix + std::to_string(number), row);
      }
      if (!row.name.empty()) add_alias(family, prefix + std::string(row.name), row);
    }
  }
  append_plugin_algorithms(catalogue);
  return catalogue;
}

}  // namespace

Family for_collectives(std::initializer_list<Collective> collectives, const Family& family) {
  Family entries;
  for (const Collective collective : collectives) {
    for (const Algorithm& algorithm : family) entries.emplace_back(algorithm).collective = collective;
  }
  return entries;
}

Family in_place(Family family) {
  for (Algorithm& algorithm : family) algorithm.works_in_place = true;
  return family;
}

Family operator+(Family first, const Family& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::span<const Algorithm> algorithms_of(Collective collective) {
  static const Catalogue catalogue = build_catalogue();
  return catalogue[index_of(collective)];
}

}  // namespace tutti::inline collective
