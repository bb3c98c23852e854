#include "rank/objects/session.hpp"

#include <link.h>

#include "rank/objects/collectives.hpp"
#include "rank/objects/connections.hpp"

namespace tutti::rank {
namespace {

constinit InitState world_model = InitState::not_started;
constinit std::vector<Session*>* open_sessions = nullptr;  // from the first one on

void start_rank_once(bool wants_threads) {
  if (init_state() == InitState::finished)
    fail(Fault::other,
         "called in a child of a rank, or by a library or script whose first session follows MPI_Finalize");
  if (!client::launched()) fail(Fault::other, "this process is not a rank: start the MPI program with `tutti run`");
  if (init_state() != InitState::not_started) return;
  start_rank(wants_threads);
  if (wants_threads) client::allow_threads();
  meet_parents();
}

// Only the executable is asked, since language bindings import every function.
bool executable_imports_sessions() {
  std::string_view names;
  const auto find_names = [](dl_phdr_info* executable, std::size_t /*size*/, void* result) {
    for (const ElfW(Phdr) & segment : std::span(executable->dlpi_phdr, executable->dlpi_phnum)) {
      if (segment.p_type != PT_DYNAMIC) continue;
      ElfW(Addr) start = 0, size = 0;
      for (const auto* entry = reinterpret_cast<ElfW(Dyn)*>(executable->dlpi_addr + segment.p_vaddr);
           entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_STRTAB) start = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
      }
      if (start < executable->dlpi_addr) start += executable->dlpi_addr;  // the loader does not always relocate it
      *static_cast<std::string_view*>(result) = {reinterpret_cast<const char*>(start), size};
    }
    return 1;
  };
  dl_iterate_phdr(find_names, &names);
  return names.find("MPI_Session_init") != std::string_view::npos ||
         names.find("mpi_session_init") != std::string_view::npos;
}

// This runs after the program's exit handlers. A rank that is still using MPI is left to be reported as failed.
[[gnu::destructor]] void finish_rank_at_exit() {
  if (init_state() != InitState::running || world_model == InitState::running) return;
  if (world_model == InitState::not_started && !Session::all_open().empty()) return;
  Request::warn_of_uncompleted();
  finish_rank();
}

}  // namespace

InitState world_model_state() { return world_model == InitState::running ? init_state() : world_model; }

void start_world_model(bool wants_threads) {
  if (world_model != InitState::not_started) fail(Fault::other, "MPI has been initialised before");
  start_rank_once(wants_threads);
  world_model = InitState::running;
}

void finish_world_model() {
  if (open_sessions != nullptr || executable_imports_sessions()) {
    const ClientUse use("MPI_Finalize", __builtin_return_address(0));
    context_id_allreduce(Communicator::world())->run();
  } else {
    Request::warn_of_uncompleted();
    finish_rank();
  }
  world_model = InitState::finished;
}

std::span<Session* const> Session::all_open() { return open_sessions ? *open_sessions : std::span<Session* const>(); }

Session::Session(int thread_level, bool wants_threads) : thread_level(thread_level) {
  start_rank_once(wants_threads);
  if (open_sessions == nullptr) open_sessions = new std::vector<Session*>;
  open_sessions->push_back(this);
}

void Session::finalize() { std::erase(*open_sessions, this); }

}  // namespace tutti::rank
