#include "native/record/join.hpp"

#include <fmt/core.h>

#include "native/backend/exec_settings.hpp"
#include "native/backend/mpi.hpp"
#include "record/file/envelope.hpp"
#include "record/file/recording.hpp"
#include "record/file/selector_setting.hpp"
#include "support/carried_files.hpp"
#include "support/error.hpp"
#include "support/file_streams.hpp"
#include "support/quantity.hpp"

// Only point-to-point messages, which the job's profile does not count.
namespace tutti::native {
namespace {

struct PartSummary {
  Bytes size;
  record::Extent directory;
  Seconds elapsed;
  std::int64_t node_leader;
};

Rank own_node_leader(MPI_Comm comm) {
  OwnedComm node;
  check_mpi(PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.out()));
  const Rank first = 0;
  Rank leader = 0;
  PMPI_Group_translate_ranks(GroupOf(node.get()).get(), 1, &first, GroupOf(comm).get(), &leader);
  return leader;
}

// The selector that models this library's own choices, or empty for the default.
std::string model_of_library() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  return std::string(selector_of_library(version));
}

void describe_job(record::Setting& setting) {
  SelectorSettings selector = exec_settings();
  if (selector.selector == "native") selector.selector = model_of_library();
  capturing_files(setting.selector_files, [&] { return load_rules(selector); });
  describe_selector(selector, setting);
  setting.program = exec_variable(exec_program_variable);
  std::vector<Rank> ranks_on(setting.nodes.size());
  for (const std::int32_t node : setting.nodes) ++ranks_on[to_size(node)];
  setting.options.emplace("ppn", std::to_string(std::ranges::max(ranks_on)));
  setting.options.emplace("compute", "measured");
}

void receive_part(Rank rank, Bytes size, MPI_Comm comm, record::BlockFile& file) {
  std::string bytes(MiB, '\0');
  for (int length = 0; size > 0; size -= length) {
    MPI_Status status;
    check_mpi(PMPI_Recv(bytes.data(), MiB, MPI_BYTE, rank, 0, comm, &status));
    PMPI_Get_count(&status, MPI_BYTE, &length);
    file.append({bytes.data(), to_size(length)});
  }
}

}  // namespace

record::BlockFile open_part() {
  if (rank_in(MPI_COMM_WORLD) != 0) return record::BlockFile::temporary();
  record::BlockFile file = record::BlockFile::temporary(folder_for_drafts(exec_variable(exec_record_variable)));
  begin_recording(file);
  return file;
}

void join_parts(record::BlockFile part, record::Extent directory, Seconds elapsed) {
  OwnedComm copy;
  MPI_Comm comm = make_private_copy(MPI_COMM_WORLD, copy);
  PartSummary summary{part.size(), directory, elapsed, own_node_leader(comm)};
  if (rank_in(comm) != 0) {
    check_mpi(PMPI_Ssend(&summary, sizeof summary, MPI_BYTE, 0, 0, comm));
    return part.copy_to([&](std::string_view bytes) {
      check_mpi(PMPI_Ssend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, 0, comm));
    });
  }

  record::Contents contents;
  record::Setting& setting = contents.setting;
  std::map<std::int64_t, std::int32_t> nodes;  // by leader
  for (Rank rank = 0; rank < size_of(comm); ++rank) {
    const Bytes base = rank == 0 ? 0 : part.size();
    if (rank > 0) {
      check_mpi(PMPI_Recv(&summary, sizeof summary, MPI_BYTE, rank, 0, comm, MPI_STATUS_IGNORE));
      receive_part(rank, summary.size, comm, part);
    }
    contents.ranks.push_back({base, summary.directory});
    setting.seconds = std::max(setting.seconds, summary.elapsed);
    setting.nodes.push_back(nodes.try_emplace(summary.node_leader, nodes.size()).first->second);
  }
  describe_job(setting);
  end_recording(part, contents);
  const std::string path = exec_variable(exec_record_variable);
  record::Recording(std::move(part)).save(path);
  if (exec_variable(exec_quiet_variable).empty())
    fmt::print(stderr, "tutti: recorded {} of real time in {}\n", readable_seconds(setting.seconds), path);
}

}  // namespace tutti::native
