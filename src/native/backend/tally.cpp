#include "native/backend/tally.hpp"

#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

namespace tutti::native {
namespace {

void send_tallies(const Tallies& tallies, Rank to, MPI_Comm comm) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  for (const auto& [key, tally] : tallies) {
    out << index_of(key.collective) << ' ' << key.size_class << ' ' << key.ranks << ' ' << key.ranks_per_node << ' '
        << std::quoted(key.algorithm) << std::quoted(key.fallback) << tally.calls << ' ' << tally.bytes << ' '
        << tally.nanoseconds << '\n';
  }
  check_mpi(PMPI_Send(out.view().data(), static_cast<int>(out.view().size()), MPI_CHAR, to, 0, comm));
}

Tallies receive_tallies(Rank from, MPI_Comm comm) {
  MPI_Status status;
  int length = 0;
  check_mpi(PMPI_Probe(from, 0, comm, &status));
  check_mpi(PMPI_Get_count(&status, MPI_CHAR, &length));
  std::string text(to_size(length), ' ');
  check_mpi(PMPI_Recv(text.data(), length, MPI_CHAR, from, 0, comm, MPI_STATUS_IGNORE));

  std::istringstream in(text);
  in.imbue(std::locale::classic());
  Tallies tallies;
  TallyKey key;
  Tally tally;
  for (std::size_t collective = 0; in >> collective >> key.size_class >> key.ranks >> key.ranks_per_node >>
                                   std::quoted(key.algorithm) >> std::quoted(key.fallback) >> tally.calls >>
                                   tally.bytes >> tally.nanoseconds;) {
    key.collective = all_collectives.at(collective);
    tallies[key] = tally;
  }
  return tallies;
}

}  // namespace

void add_tallies(const Tallies& more, Tallies& total) {
  for (const auto& [key, tally] : more) {
    Tally& sum = total[key];
    sum = {sum.calls + tally.calls, sum.bytes + tally.bytes, sum.ticks + tally.ticks,
           sum.nanoseconds + tally.nanoseconds};
  }
}

report::Profile gather_profile(Tallies own, Seconds per_tick, MPI_Comm comm) {
  constexpr double nanoseconds = 1e9;
  for (auto& [key, tally] : own) {
    tally.nanoseconds += std::llround(static_cast<double>(std::exchange(tally.ticks, 0)) * per_tick * nanoseconds);
  }
  const Rank rank = rank_in(comm);
  report::Profile profile{.ranks = size_of(comm)};
  Rank distance = 1;
  for (; distance < profile.ranks && (rank & distance) == 0; distance *= 2) {
    if (rank + distance < profile.ranks) add_tallies(receive_tallies(rank + distance, comm), own);
  }
  if (rank > 0) send_tallies(own, rank - distance, comm);
  for (const auto& [key, tally] : own) {
    if (tally.calls < key.ranks) continue;
    profile.add({key.collective, key.algorithm, key.fallback, key.ranks, key.ranks_per_node, tally.calls / key.ranks,
                 tally.bytes / key.ranks, static_cast<double>(tally.nanoseconds) / nanoseconds});
  }
  return profile;
}

}  // namespace tutti::native
