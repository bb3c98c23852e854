#include <unistd.h>

#include <numeric>

#include "native/backend/mpi.hpp"
#include "support/team.hpp"

namespace tutti::native {
namespace {

class MpiTeam final : public Team {
 public:
  // Other threads work, but only this one calls MPI.
  MpiTeam() {
    int provided = 0;
    check_mpi(PMPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
    size_ = to_size(size_of(MPI_COMM_WORLD));
    place_ = to_size(rank_in(MPI_COMM_WORLD));
  }

  std::size_t size() const override { return size_; }
  std::size_t place() const override { return place_; }

  std::vector<std::string> exchange(const std::string& own) override {
    const auto own_length = static_cast<std::int64_t>(own.size());
    std::vector<std::int64_t> all_lengths(size_);
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(
        PMPI_Iallgather(&own_length, 1, MPI_INT64_T, all_lengths.data(), 1, MPI_INT64_T, MPI_COMM_WORLD, &request));
    // A process that spun here would take a core from those that still work.
    for (int done = 0; check_mpi(PMPI_Test(&request, &done, MPI_STATUS_IGNORE)), done == 0;) usleep(1000);

    const std::int64_t total = std::reduce(all_lengths.begin(), all_lengths.end());
    if (!std::in_range<int>(total)) throw std::runtime_error("the results are past 2 GiB; ask for fewer at a time");
    const std::vector<int> lengths(all_lengths.begin(), all_lengths.end());
    std::vector<int> starts(size_);
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string joined(to_size(total), '\0');
    check_mpi(PMPI_Allgatherv(own.data(), lengths[place_], MPI_BYTE, joined.data(), lengths.data(), starts.data(),
                              MPI_BYTE, MPI_COMM_WORLD));
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < size_; ++i) parts.push_back(joined.substr(to_size(starts[i]), to_size(lengths[i])));
    return parts;
  }

  void disband() override { PMPI_Finalize(); }

 private:
  std::size_t size_ = 1;
  std::size_t place_ = 0;
};

}  // namespace
}  // namespace tutti::native

extern "C" [[gnu::visibility("default")]] tutti::Team* tutti_join_team() { return new tutti::native::MpiTeam(); }
