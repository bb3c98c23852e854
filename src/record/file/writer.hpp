#pragma once

#include "record/file/block_file.hpp"

namespace tutti::record {

// Streams one rank's records into a file, which other ranks may share.
class RankWriter {
 public:
  // The more `writers` a process has, the less each holds back.
  explicit RankWriter(BlockFile& file, Rank writers = 1);

  // Leaves the record's serials changed.
  void add(Record& record);
  void add(const Outcome& outcome);
  // Record::origin has been an index into `origins`. Returns where the rank's directory is.
  Extent finish(std::vector<Origin> origins);

 private:
  void write_chunk();

  BlockFile* file_;
  std::size_t chunk_bytes_;
  Chunk chunk_;
  Directory directory_;
  Serial latest_ = 0;
  Serial highest_ = 0;
  Serial latest_written_ = 0;
};

}  // namespace tutti::record
