#include "record/file/recording.hpp"

#include <fmt/core.h>

#include <optional>

#include "platform/limits.hpp"
#include "record/file/encoding.hpp"
#include "record/file/envelope.hpp"
#include "support/error.hpp"
#include "support/file_streams.hpp"

namespace tutti::record {
namespace {

[[noreturn]] void cannot_read(const std::string& name, std::string_view cause) {
  throw InputError(fmt::format("cannot read the recording {}: {}", name, cause));
}

void require(bool condition, std::string_view what) {
  if (!condition) throw InputError(fmt::format("a record has an impossible {}", what));
}

// What the player relies on. The engine checks the rest, as it does for a program.
void check_limits(const Record& record, Rank ranks) {
  constexpr Bytes largest = Bytes{1} << 46;
  const auto is_size = [](Bytes bytes) { return bytes >= 0 && bytes <= largest; };
  const auto is_amount = [](double amount) { return amount >= 0 && amount <= 1e40; };
  require(record.verb >= Verb::send && record.verb <= Verb::thread, "kind");
  require(record.thread_event <= protocol::ThreadFields::Event::leaves && is_amount(record.own_work), "thread");
  require(is_amount(record.work) && is_amount(record.work_per_element) && is_amount(record.slept) &&
              is_amount(record.polled) && is_amount(record.lateness),
          "time");
  require(record.bytes >= 0 && is_size(record.count) && (is_size(record.bytes) || record.verb == Verb::collective),
          "size");
  require(record.peer >= (record.verb == Verb::send ? 0 : -1) && record.peer < ranks, "peer");
  require(record.verb != Verb::access || is_size(record.output_bytes), "size");
  require(record.verb != Verb::spawn || record.peer > 0, "job");
  require(record.mode <= SendMode::buffered, "send mode");
  require(record.storage_action <= protocol::StorageFields::Action::take_turn, "access to a file");
  require(index_of(record.collective) < all_collectives.size(), "collective");
  require(record.operations.size() == 1 || (record.verb != Verb::receive_claimed && record.verb != Verb::cancel),
          "operation");
}

}  // namespace

Recording Recording::open(const std::string& path) {
  claim_input(path);
  const std::string name = "'" + path + "'";
  std::optional<BlockFile> file;
  try {
    file = BlockFile::open(path);
  } catch (const InputError& error) {
    cannot_read(name, error.what());
  }
  return Recording(std::move(*file), name);
}

Recording::Recording(BlockFile file, std::string name) : file_(std::move(file)), name_(std::move(name)) {
  try {
    contents_ = read_contents(file_);
  } catch (const InputError& error) {
    cannot_read(name_, error.what());
  }
  const std::vector<std::int32_t>& nodes = setting().nodes;
  const auto is_node = [&](std::int32_t node) { return node >= 0 && node < ranks(); };
  if (contents_.ranks.empty() || std::ssize(contents_.ranks) > most_ranks || setting().work_unit > WorkUnit::flops ||
      setting().spawned < 0 || setting().spawned >= ranks() || (!nodes.empty() && std::ssize(nodes) != ranks()) ||
      !std::ranges::all_of(nodes, is_node)) {
    cannot_read(name_, "it is damaged: its description of the run is impossible");
  }
}

void Recording::save(const std::string& path) const {
  write_file_in_parts(path, [&](const PartWriter& write) { file_.copy_to(write); });
}

void Recording::report_damage(Rank rank, std::string_view cause) const {
  cannot_read(name_, fmt::format("it is damaged: for rank {}, {}", rank, cause));
}

bool is_recording(const std::string& path) try {
  return looks_like_recording(BlockFile::open(path));
} catch (const InputError&) {
  return false;
}

RankReader::RankReader(const Recording& recording, Rank rank) : recording_(recording), rank_(rank) {
  try {
    directory_ = decode<Directory>(read_block(recording.contents_.ranks[to_size(rank)].directory));
  } catch (const InputError& error) {
    recording_.report_damage(rank_, error.what());
  }
  origins_ = directory_.origins.size();
  note(std::exchange(directory_.outcomes, {}));
}

std::string RankReader::read_block(Extent extent) const {
  if (__builtin_add_overflow(extent.offset, recording_.contents_.ranks[to_size(rank_)].base, &extent.offset))
    extent.offset = -1;
  return recording_.file_.read_block(extent);
}

void RankReader::note(const std::vector<Outcome>& outcomes) {
  for (const Outcome& outcome : outcomes) outcomes_[outcome.operation] = outcome;
}

const Record& RankReader::next() try {
  read_record();
  if (starts_operation(record_.verb)) {
    // A probe is recorded as it ends, and other threads may have started operations by then.
    require(record_.operation < ~latest_ || record_.lets_others_go_on, "serial");
    record_.operation = latest_ += record_.operation + 1;
  }
  for (Serial& operation : record_.operations) operation = latest_ - operation;
  if (const auto found = outcomes_.empty() ? outcomes_.end() : outcomes_.find(record_.operation);
      found != outcomes_.end()) {
    const Outcome outcome = outcomes_.extract(found).mapped();
    record_.is_cancelled = outcome.is_cancelled;
    record_.work_per_element = outcome.work_per_element;
    if (!outcome.is_cancelled) std::tie(record_.peer, record_.tag) = std::pair(outcome.peer, outcome.tag);
  }
  require(record_.origin < origins_, "call");
  check_limits(record_, recording_.ranks());
  return record_;
} catch (const InputError& error) {
  recording_.report_damage(rank_, error.what());
}

void RankReader::read_record() {
  while (unread_bytes_ == 0) {
    if (next_chunk_ == directory_.chunks.size()) throw InputError("the records end before MPI_Finalize");
    auto chunk = decode<Chunk>(read_block(directory_.chunks[next_chunk_++]));
    note(chunk.outcomes);
    records_ = std::move(chunk.records);
    unread_bytes_ = records_.size();
  }
  std::string_view unread = std::string_view(records_).substr(records_.size() - unread_bytes_);
  take_record(unread, record_);
  unread_bytes_ = unread.size();
}

}  // namespace tutti::record
