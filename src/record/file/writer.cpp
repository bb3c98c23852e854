#include "record/file/writer.hpp"

#include "record/file/encoding.hpp"

namespace tutti::record {

RankWriter::RankWriter(BlockFile& file, Rank writers)
    : file_(&file), chunk_bytes_(to_size(std::clamp(16 * MiB / writers, 2 * KiB, 64 * KiB))) {}

// Serials are written as distances, which repeat and so compress.
void RankWriter::add(Record& record) {
  if (chunk_.records.size() >= chunk_bytes_) write_chunk();
  highest_ = std::max(highest_, record.operation);
  if (starts_operation(record.verb)) record.operation -= std::exchange(latest_, record.operation) + 1;
  for (Serial& operation : record.operations) operation = latest_ - operation;
  append_record(chunk_.records, record);
}

void RankWriter::add(const Outcome& outcome) {
  (outcome.operation > latest_written_ ? chunk_.outcomes : directory_.outcomes).push_back(outcome);
}

void RankWriter::write_chunk() {
  directory_.chunks.push_back(file_->append_block(encode(chunk_)));
  chunk_.records.clear();
  chunk_.outcomes.clear();
  latest_written_ = highest_;
}

Extent RankWriter::finish(std::vector<Origin> origins) {
  write_chunk();
  directory_.origins = std::move(origins);
  return file_->append_block(encode(directory_));
}

}  // namespace tutti::record
