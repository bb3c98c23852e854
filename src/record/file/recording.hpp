#pragma once

#include <unordered_map>

#include "record/file/block_file.hpp"

namespace tutti::record {

// A whole recording, which stays on disk. Threads may share it. Failures are InputErrors that name the file.
class Recording {
 public:
  static Recording open(const std::string& path);
  // For a file that has just been written.
  explicit Recording(BlockFile file, std::string name = "of this run");

  Rank ranks() const { return static_cast<Rank>(contents_.ranks.size()); }
  // Those that were there from the start.
  Rank launched_ranks() const { return ranks() - setting().spawned; }
  const Setting& setting() const { return contents_.setting; }

  // Replaces the file in one step.
  void save(const std::string& path) const;

  [[noreturn]] void report_damage(Rank rank, std::string_view cause) const;

 private:
  friend class RankReader;

  BlockFile file_;
  std::string name_;
  Contents contents_;
};

// Whether the file is, or once was, a recording. False if it cannot be read.
bool is_recording(const std::string& path);

// Streams one rank's records, checked and with their outcomes put in.
class RankReader {
 public:
  RankReader(const Recording& recording, Rank rank);

  // As Record::origin counts them.
  std::vector<Origin> take_origins() { return std::move(directory_.origins); }
  // It lasts until the next call. The last record is Verb::finalize.
  const Record& next();

 private:
  std::string read_block(Extent extent) const;
  void note(const std::vector<Outcome>& outcomes);
  void read_record();

  const Recording& recording_;
  Rank rank_;
  Directory directory_;
  std::size_t origins_ = 0;
  std::size_t next_chunk_ = 0;
  std::string records_;
  std::size_t unread_bytes_ = 0;
  std::unordered_map<Serial, Outcome> outcomes_;
  Serial latest_ = 0;
  Record record_;
};

}  // namespace tutti::record
