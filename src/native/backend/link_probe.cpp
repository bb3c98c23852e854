#include "native/backend/link_probe.hpp"

#include <algorithm>

#include "native/backend/synchronized_timer.hpp"

namespace tutti::native {

LinkFigures probe_link(const Route& route, Rank rank, Rank other) {
  if (rank != 0 && rank != other) return {};
  constexpr int long_bytes = 256 * KiB;
  const Route::Address peer = route.peers[to_size(rank == 0 ? other : 0)];
  std::vector<std::byte> data(long_bytes);
  const auto send = [&](int bytes) {
    check_mpi(PMPI_Send(data.data(), bytes, MPI_BYTE, peer.rank, peer.tag, route.comm));
  };
  const auto receive = [&](int bytes) {
    check_mpi(PMPI_Recv(data.data(), bytes, MPI_BYTE, peer.rank, route.own.tag, route.comm, MPI_STATUS_IGNORE));
  };
  // The answer is always empty.
  const auto quickest_round_trip = [&](int bytes, int repeats) {
    Seconds quickest = std::numeric_limits<Seconds>::infinity();
    for (int i = 0; i < repeats; ++i) {
      const Seconds start = local_clock();
      rank == 0 ? send(bytes) : receive(bytes);
      rank == 0 ? receive(0) : send(0);
      quickest = std::min(quickest, local_clock() - start);
    }
    return quickest;
  };
  const Seconds empty = quickest_round_trip(0, 8);
  const Seconds full = quickest_round_trip(long_bytes, 3);
  return {.latency = empty / 2, .bandwidth = long_bytes / std::max(full - empty, full / 2)};
}

}  // namespace tutti::native
