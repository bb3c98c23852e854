// The functions that the preloaded library hands calls to.
#include <dlfcn.h>
#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "native/backend/job.hpp"
#include "native/backend/signatures.hpp"
#include "native/backend/site_rules.hpp"

namespace tutti::native {
namespace {

template <auto describe>
struct CollectiveEntry;

template <typename... Parameters, UserCall (*describe)(Parameters...)>
struct CollectiveEntry<describe> {
  static inline std::atomic<int (*)(Parameters...)> library;

  // As one function, the usual path never builds the description.
  [[gnu::flatten]] static int call(Parameters... arguments) {
    const auto pass_on = [&] { return library.load(std::memory_order_relaxed)(arguments...); };
    const auto user_call = [&] { return describe(arguments...); };
    const LookUp communicator = communicator_for(user_call().comm);
    if (communicator.found) return communicator.found->run(user_call, pass_on);
    return communicator.error == MPI_SUCCESS ? pass_on() : communicator.error;
  }

  static void* bind(void* function) {
    library = reinterpret_cast<int (*)(Parameters...)>(function);
    return reinterpret_cast<void*>(call);
  }
};

// Turns the wide arguments of one call into narrow ones.
class Narrower {
 public:
  explicit Narrower(const UserCall& call) {
    if (call.comm == MPI_COMM_NULL) return;  // for the library to report
    int is_inter = 0;
    PMPI_Comm_test_inter(call.comm, &is_inter);
    blocks_ = size_of(call.comm);
    if (is_inter && call.collective != Collective::reduce_scatter) PMPI_Comm_remote_size(call.comm, &blocks_);
    if (has_root(call.collective) && call.root != (is_inter ? MPI_ROOT : rank_in(call.comm))) blocks_ = 0;
    if (call.send.address == MPI_IN_PLACE && call.collective != Collective::reduce_scatter)
      ignored_ = call.send.counts ? 2 : 0;
  }

  template <typename Other>
  Other operator()(Other argument) {
    return argument;
  }
  int operator()(std::int64_t count) {
    overflowed |= !std::in_range<int>(count);
    return static_cast<int>(count);
  }
  const int* operator()(const std::int64_t* counts) {
    if (ignored_-- > 0 || counts == nullptr) return nullptr;
    std::vector<int>& narrow = arrays_.emplace_back();
    for (Rank block = 0; block < blocks_; ++block) narrow.push_back((*this)(counts[block]));
    return narrow.data();
  }

  bool overflowed = false;

 private:
  Rank blocks_ = 0;
  int ignored_ = 0;  // leading arrays, of a send buffer that is in place
  std::vector<std::vector<int>> arrays_;
};

// mpi4py calls the MPI 4 form of a function wherever the name exists, and the preloaded library makes it exist.
template <auto narrow, auto wide>
struct NarrowingEntry;

template <auto narrow, typename... Parameters, UserCall (*wide)(Parameters...)>
struct NarrowingEntry<narrow, wide> {
  static int call(Parameters... arguments) {
    const UserCall user_call = wide(arguments...);
    Narrower narrower(user_call);
    const std::tuple narrowed{narrower(arguments)...};
    if (!narrower.overflowed) return std::apply(CollectiveEntry<narrow>::call, narrowed);
    PMPI_Comm_call_errhandler(user_call.comm, MPI_ERR_COUNT);
    return MPI_ERR_COUNT;
  }
};

template <auto narrow, auto wide>
void* bind_either_width(void* library, const std::string& name, bool is_wide) {
  void* narrow_entry = CollectiveEntry<narrow>::bind(dlsym(library, name.c_str()));
  if (!is_wide) return narrow_entry;
  void* function = dlsym(library, (name + "_c").c_str());
  return function ? CollectiveEntry<wide>::bind(function) : reinterpret_cast<void*>(NarrowingEntry<narrow, wide>::call);
}

template <typename... Parameters>
struct InitEntry {
  static inline int (*library)(Parameters...);
  static inline void (*fail)();

  static int call(Parameters... arguments) {
    const int code = library(arguments...);
    if (code == MPI_SUCCESS) begin_job(fail);
    return code;
  }

  static void* bind(void* function, void (*on_failure)()) {
    library = reinterpret_cast<int (*)(Parameters...)>(function);
    fail = on_failure;
    return reinterpret_cast<void*>(call);
  }
};

enum class Release : std::uint8_t { free, disconnect };

template <Release>
struct ReleaseEntry {
  static inline std::atomic<int (*)(MPI_Comm*)> library;

  static int call(MPI_Comm* comm) { return free_communicator(comm, library); }

  static void* bind(void* function) {
    library = reinterpret_cast<int (*)(MPI_Comm*)>(function);
    return reinterpret_cast<void*>(call);
  }
};

void* bind_collective(void* library, std::string name) {
  using namespace signatures;
  using Wide = std::int64_t;
  const bool is_wide = name.ends_with("_c");
  if (is_wide) name.resize(name.size() - 2);
  // In the order of the enumeration.
  constexpr std::array<void* (*)(void*, const std::string&, bool), all_collectives.size()> binders = {
      bind_either_width<of_unrooted<allgather, int>, of_unrooted<allgather, Wide>>,
      bind_either_width<of_allgatherv<int>, of_allgatherv<Wide>>,
      bind_either_width<of_reduction<allreduce, int>, of_reduction<allreduce, Wide>>,
      bind_either_width<of_unrooted<alltoall, int>, of_unrooted<alltoall, Wide>>,
      bind_either_width<of_alltoallv<int>, of_alltoallv<Wide>>,
      bind_either_width<of_alltoallw<int>, of_alltoallw<Wide>>,
      bind_either_width<of_barrier, of_barrier>,
      bind_either_width<of_bcast<int>, of_bcast<Wide>>,
      bind_either_width<of_reduction<exscan, int>, of_reduction<exscan, Wide>>,
      bind_either_width<of_rooted<gather, int>, of_rooted<gather, Wide>>,
      bind_either_width<of_gatherv<int>, of_gatherv<Wide>>,
      bind_either_width<of_reduce<int>, of_reduce<Wide>>,
      bind_either_width<of_reduce_scatter<int>, of_reduce_scatter<Wide>>,
      bind_either_width<of_reduction<reduce_scatter_block, int>, of_reduction<reduce_scatter_block, Wide>>,
      bind_either_width<of_reduction<scan, int>, of_reduction<scan, Wide>>,
      bind_either_width<of_rooted<scatter, int>, of_rooted<scatter, Wide>>,
      bind_either_width<of_scatterv<int>, of_scatterv<Wide>>};
  return binders[index_of(parse_collective(name.substr(1)))](library, name, is_wide);
}

}  // namespace
}  // namespace tutti::native

// The function to call in place of `name`, a PMPI_ function of `library`. `fail` makes the exit status non-zero.
extern "C" [[gnu::visibility("default")]] void* tutti_entry(void* library, const char* name, void (*fail)()) {
  using namespace tutti::native;
  if (name == std::string_view("PMPI_Comm_free")) return ReleaseEntry<Release::free>::bind(dlsym(library, name));
  if (name == std::string_view("PMPI_Comm_disconnect")) {
    return ReleaseEntry<Release::disconnect>::bind(dlsym(library, name));
  }
  static std::atomic<bool> is_first = true;
  if (is_first.exchange(false) && !std::string_view(name).starts_with("PMPI_Init") && !is_preloaded_by_site()) {
    fmt::print(
        stderr,
        "tutti: warning: without MPI_Init, as in an MPI session, collectives go to the library and are not profiled\n");
  }
  if (name == std::string_view("PMPI_Init")) return InitEntry<int*, char***>::bind(dlsym(library, name), fail);
  if (name == std::string_view("PMPI_Init_thread")) {
    return InitEntry<int*, char***, int, int*>::bind(dlsym(library, name), fail);
  }
  return bind_collective(library, name);
}
