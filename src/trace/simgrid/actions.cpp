#include "trace/simgrid/actions.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::trace {
namespace {

using Words = std::vector<absl::string_view>;
using Verb = Action::Verb;

constexpr Rank most_trace_ranks = 1 << 20;
constexpr Count largest_trace_count = Count{1} << 36;

// By the type numbers that smpirun 3.32 writes; 0 where it has none.
constexpr std::array<Bytes, 58> type_bytes = {8, 4,  1, 2,  8,  4, 1,  8,  1, 1,  2,  4,  8,  8, 16, 4, 1,  1,  2, 4,
                                              8, 1,  2, 4,  8,  8, 16, 32, 8, 8,  8,  12, 12, 6, 8,  8, 16, 16, 4, 4,
                                              8, 16, 8, 16, 32, 1, 2,  4,  8, 16, 20, 0,  0,  0, 0,  0, 0,  1};

// Calls visit(line number, line) for each line that is not blank or a comment.
void for_each_line(std::string_view text, const auto& visit) {
  std::size_t number = 0;
  for (absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (!line.empty()) visit(number, line);
  }
}

Words words_of(absl::string_view line) { return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty()); }

// The fields of one line, read from left to right.
class Fields {
 public:
  Fields(Words words, Rank ranks) : words_(std::move(words)), ranks_(ranks) {}

  std::size_t left() const { return words_.size() - next_; }
  std::string word(std::string_view what) {
    if (left() == 0) throw InputError(fmt::format("the line ends where its {} should be", what));
    return std::string(words_[next_++]);
  }
  double number(std::string_view what, double least, double most) {
    const std::string text = word(what);
    double value = 0;
    if (!absl::SimpleAtod(text, &value) || !(value >= least && value <= most)) {
      throw InputError(fmt::format("the {} must be a number from {} to {}, not '{:.40}'", what, least, most, text));
    }
    return value;
  }
  std::int64_t whole(std::string_view what, std::int64_t least, std::int64_t most) {
    const double value = number(what, static_cast<double>(least), static_cast<double>(most));
    if (value != std::floor(value)) throw InputError(fmt::format("the {} must be a whole number, not {}", what, value));
    return static_cast<std::int64_t>(value);
  }
  double amount(std::string_view what) { return number(what, 0, 1e30); }
  Count count() { return whole("count", 0, largest_trace_count); }
  std::vector<Count> counts() {
    if (left() < to_size(ranks_))
      throw InputError(fmt::format("the line needs a count for each of the {} ranks", ranks_));
    std::vector<Count> list(to_size(ranks_));
    Count total = 0;
    for (Count& entry : list) total += entry = count();
    if (total > largest_trace_count)
      throw InputError(fmt::format("the counts add up to more than {}", largest_trace_count));
    return list;
  }
  Rank rank(std::string_view what) { return static_cast<Rank>(whole(what, 0, ranks_ - 1)); }
  Rank peer() { return is_negative() ? skip() : rank("peer"); }
  int tag() { return is_negative() ? skip() : static_cast<int>(whole("tag", 0, std::numeric_limits<int>::max())); }
  Rank root() { return left() > 0 ? rank("root") : 0; }
  Bytes type() {
    if (left() == 0) return default_type;
    if (is_negative())
      throw InputError("the trace does not hold the size of a derived datatype; record it with `tutti run -trace-ti`");
    const Bytes bytes = type_bytes[to_size(whole("type", 0, type_bytes.size() - 1))];
    if (bytes == 0) throw InputError("unknown type; use 0 for double, 1 for int or 6 for byte");
    return bytes;
  }

  Bytes default_type = 1;

 private:
  bool is_negative() const { return left() > 0 && words_[next_][0] == '-'; }
  int skip() {
    whole("wildcard", std::numeric_limits<int>::min(), 0);
    return -1;
  }

  Words words_;
  std::size_t next_ = 0;
  Rank ranks_;
};

// Everything up to the types. Returns the count that the receive type applies to, if there is only one.
Count read_movement_counts(Action& action, Fields& fields) {
  using enum Collective;
  const Collective collective = action.call.collective;
  if (collective == scatterv) {
    action.send_counts = fields.counts();
    return fields.count();
  }
  action.call.count = fields.count();
  if (collective == alltoallv) {
    action.send_counts = fields.counts();
    fields.count();
  }
  if (collective == alltoallv || collective == gatherv || collective == allgatherv)
    action.receive_counts = fields.counts();
  if (!action.receive_counts.empty() || collective == bcast) return 0;
  // smpirun leaves out a receive count of zero.
  const bool omitted = action.call.count == 0 && fields.left() == (has_root(collective) ? 3 : 2);
  return omitted ? 0 : fields.count();
}

void read_movement(Action& action, Fields& fields, Rank rank) {
  using enum Collective;
  const Count received = read_movement_counts(action, fields);
  if (has_root(action.call.collective)) action.call.root = fields.root();
  const Bytes send_type = fields.type();
  const Bytes receive_type = action.call.collective == bcast ? 0 : fields.type();
  for (Count& count : action.send_counts) count *= send_type;
  for (Count& count : action.receive_counts) count *= receive_type;
  const bool receives_only = scatters_from_root(action.call.collective) && rank != action.call.root;
  action.call.count = receives_only ? received * receive_type : action.call.count * send_type;
}

void read_reduction(Action& action, Fields& fields) {
  if (action.call.collective == Collective::reduce_scatter) {
    action.send_counts = fields.counts();
  } else {
    action.call.count = fields.count();
  }
  action.amount = fields.amount("flops");
  if (has_root(action.call.collective)) action.call.root = fields.root();
  action.call.element_bytes = fields.type();
}

void read_operands(Action& action, Fields& fields, Rank rank) {
  switch (action.verb) {
    case Verb::init:
      action.call.element_bytes = fields.left() > 0 ? sizeof(double) : 1;
      [[fallthrough]];
    case Verb::waitall:
      while (fields.left() > 0) fields.word("field");
      return;
    case Verb::compute:
    case Verb::sleep:
      action.amount = fields.amount(action.verb == Verb::sleep ? "seconds" : "flops");
      return;
    case Verb::wait:
    case Verb::test:
      action.source = fields.peer();
      action.destination = fields.peer();
      action.tag = fields.tag();
      return;
    case Verb::sendrecv:
      action.bytes = fields.count();
      action.destination = fields.peer();
      fields.count();
      action.source = fields.peer();
      action.bytes *= fields.type();
      fields.type();
      return;
    case Verb::collective:
      if (action.call.collective == Collective::barrier) return;
      return reduces(action.call.collective) ? read_reduction(action, fields) : read_movement(action, fields, rank);
    default:
      const bool receives = action.verb == Verb::recv || action.verb == Verb::irecv;
      action.source = receives ? fields.peer() : rank;
      action.destination = receives ? rank : fields.peer();
      action.tag = fields.tag();
      if (!receives && action.tag < 0) throw InputError("a send's tag cannot be negative");
      action.bytes = fields.count();
      action.bytes *= fields.type();
  }
}

const std::map<std::string, Action>& actions_by_name() {
  static const auto table = [] {
    std::map<std::string, Action> names = {{"init", {Verb::init}},
                                           {"compute", {Verb::compute}},
                                           {"sleep", {Verb::sleep}},
                                           {"send", {Verb::send}},
                                           {"ssend", {Verb::ssend}},
                                           {"isend", {Verb::isend}},
                                           {"recv", {Verb::recv}},
                                           {"irecv", {Verb::irecv}},
                                           {"wait", {Verb::wait}},
                                           {"test", {Verb::test}},
                                           {"waitall", {Verb::waitall}},
                                           {"sendrecv", {Verb::sendrecv}},
                                           {"reducescatter", {Verb::collective, {Collective::reduce_scatter}}}};
    for (const Collective collective : all_collectives) {
      const bool in_format = !name_of(collective).starts_with("reduce_scatter") && collective != Collective::alltoallw;
      if (in_format) names[std::string(name_of(collective))] = {Verb::collective, {collective}};
    }
    return names;
  }();
  return table;
}

void parse_line(absl::string_view line, Trace& trace) {
  Fields fields(words_of(line), static_cast<Rank>(trace.size()));
  const Rank rank = fields.rank("rank");
  std::vector<Action>& actions = trace[to_size(rank)];
  if (!actions.empty() && actions.front().verb == Verb::init) fields.default_type = actions.front().call.element_bytes;
  const std::string name = absl::AsciiStrToLower(fields.word("action"));
  if (name == "finalize" || name == "location" || name == "comm_size" || name == "comm_split" || name == "comm_dup")
    return;
  const auto known = actions_by_name().find(name);
  if (known == actions_by_name().end()) {
    std::vector<std::string> names;
    for (const auto& entry : actions_by_name()) names.push_back(entry.first);
    throw InputError(unknown_name("action", name, names));
  }
  read_operands(actions.emplace_back(known->second), fields, rank);
  if (fields.left() > 0) throw InputError(fmt::format("'{:.40}' is one field too many for {}", fields.word(""), name));
}

// One more than the highest rank that starts a line, or 0 if this is no trace file.
Rank ranks_in(std::string_view text) {
  Rank ranks = 0;
  for_each_line(text, [&](std::size_t /*number*/, absl::string_view line) {
    Rank rank = 0;
    const std::size_t blank = line.find_first_of(" \t");
    if (blank != line.npos && absl::SimpleAtoi(line.substr(0, blank), &rank))
      ranks = std::max(ranks, std::min(rank, most_trace_ranks - 1) + 1);
  });
  return ranks;
}

}  // namespace

void parse_trace(std::string_view text, const std::string& file, Trace& trace) {
  for_each_line(text, [&](std::size_t number, absl::string_view line) {
    try {
      parse_line(line, trace);
    } catch (const InputError& error) {
      throw InputError(file, number, error.what());
    }
  });
}

Trace read_trace(const std::string& path) {
  namespace fs = std::filesystem;
  const std::string text = read_text_file(path, "trace");
  std::vector<std::string> files;
  if (ranks_in(text) > 0) {
    files = {path};
  } else {
    for_each_line(text, [&](std::size_t /*number*/, absl::string_view line) {
      // smpirun lists names relative to where it ran, which is usually the list's own folder.
      const fs::path beside = fs::path(path).parent_path() / std::string(line);
      std::error_code ignored;
      files.push_back(fs::exists(beside, ignored) ? beside.string() : std::string(line));
    });
  }
  if (files.empty()) throw InputError(fmt::format("the trace '{}' is empty", path));

  Trace trace(files.size());
  for (const std::string& file : files) {
    const std::string lines = read_text_file(file, "trace file");
    if (files.size() == 1) trace.resize(to_size(std::max(1, ranks_in(lines))));
    parse_trace(lines, file, trace);
  }
  return trace;
}

}  // namespace tutti::trace
