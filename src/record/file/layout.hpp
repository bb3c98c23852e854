#pragma once

#include "record/file/record.hpp"

// The blocks of a file. Contents lead to each rank's Directory, and that to its Chunks. See docs/recording.md.
namespace tutti::record {

struct Extent {
  Bytes offset = 0;
  Bytes length = 0;
};

// Consecutive records of one rank.
struct Chunk {
  std::string records;
  std::vector<Outcome> outcomes;  // of operations that start in it
};

struct Directory {
  std::vector<Extent> chunks;
  std::vector<Origin> origins;
  std::vector<Outcome> outcomes;  // that came after their chunks had been written
};

// Where one rank's blocks are. Their offsets count from `base`, so that ranks can write apart and be joined.
struct RankPart {
  Bytes base = 0;
  Extent directory;
};

struct Contents {
  Setting setting;
  std::vector<RankPart> ranks;
};

}  // namespace tutti::record
