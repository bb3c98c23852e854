#pragma once

#include "tune/targets/target.hpp"

// Which communicators the outcome for one job speaks for, and other things that the targets' writers share.
namespace tutti::tune {

struct Reach {
  std::int64_t least = 0;  // inclusive
  std::int64_t most = unbounded;
};

// The values that are nearer to `value` than to any other of `tuned`, on a logarithmic scale. Unless the reach is
// `open_ended`, it stays between the least and the greatest of them.
Reach reach_of(std::int64_t value, const std::vector<std::int64_t>& tuned, bool open_ended);

Condition spanning(const std::string& quantity, Reach reach);

struct RankBlock {
  Reach ranks;
  const Outcome* outcome;
};

// The outcomes of one collective, by rising rank count, for a library whose rules see nothing else of a layout.
// Of several at one rank count it takes the one with the fullest nodes, and says so in `notes`.
std::vector<RankBlock> rank_blocks(std::span<const Outcome> outcomes, Collective collective, bool open_ended,
                                   std::vector<std::string>& notes);

// A band's bound in the terms of a rule file that looks up `lookup`.
Bytes bound_as(const Product& lookup, const TuningCase& tuning_case, Bytes up_to);

// The description and the command as comment lines that start with '#'.
std::string hash_comments(const ExportSettings& settings);

}  // namespace tutti::tune
