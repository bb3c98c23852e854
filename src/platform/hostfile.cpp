#include "platform/hostfile.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "platform/host_list.hpp"
#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/files.hpp"
#include "support/lines.hpp"

namespace tutti::inline platform {
namespace {

using Words = std::vector<std::string>;

constexpr std::int64_t most_hostfile_entries = most_hosts;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// Blanks around a sign, or in one of Slurm's lists, do not end a word.
Words hostfile_words(std::string_view line) {
  constexpr std::string_view signs = ":=,";
  Words words;
  for (const std::string& word : split_fields(line, " \t")) {
    const bool goes_on = !words.empty() && (signs.find(words.back().back()) != std::string_view::npos ||
                                            signs.find(word.front()) != std::string_view::npos);
    (goes_on ? words.back() : words.emplace_back()) += word;
  }
  return words;
}

std::int64_t slot_count(std::string_view text) { return parse_whole(text, 0, most_ranks); }

class HostfileReader {
 public:
  void read(const std::string& line, std::size_t number) {
    line_ = number;
    const Words words = hostfile_words(absl::StrReplaceAll(line.substr(0, line.find('#')), {{"\"", ""}, {"'", ""}}));
    if (words.empty()) return;
    if (!read_slurm_variable(words[0]) && !read_rank(words) && !read_numbers(words) && !read_counted_list(words) &&
        !read_keys(words)) {
      throw InputError(
          fmt::format("cannot read '{:.80}'; write one host a line: NAME, NAME:COUNT or NAME slots=COUNT", line));
    }
  }

  Hostfile finish(const std::string& file) {
    if (!by_rank_.empty() && !entries_.empty()) {
      throw InputError(file, entries_[0].line, "in a rankfile every line is like 'rank 0=NAME slot=0'");
    }
    for (auto& [rank, entry] : by_rank_) {
      if (rank != std::ssize(entries_)) {
        throw InputError(file, entry.line, fmt::format("rank {} has a line, but {} has none", rank, entries_.size()));
      }
      entries_.push_back(std::move(entry));
    }
    if (!job_tasks_.empty()) located(file, [&] { give_tasks(0, job_tasks_); });
    if (std::ranges::all_of(entries_, [](const HostfileEntry& entry) { return entry.slots == 0; })) {
      throw InputError(fmt::format("the hostfile '{}' lists no host", file));
    }
    std::unordered_map<std::string_view, int> turns;
    for (const HostfileEntry& entry : entries_) gives_slots_ |= ++turns[entry.host] > 1;
    // Only to Open MPI does a bare name mean all the cores.
    for (const std::size_t bare : has_open_mpi_keys_ && !has_colons_ ? bare_ : std::vector<std::size_t>()) {
      if (turns[entries_[bare].host] == 1) entries_[bare].slots = HostfileEntry::all_cores;
    }
    return {file, std::move(entries_), gives_slots_, has_list_ && !gives_slots_};
  }

 private:
  void add(const std::string& hosts, std::optional<std::int64_t> slots) {
    const bool is_list = hosts.find_first_of("[,") != std::string::npos;
    has_list_ |= is_list;
    gives_slots_ |= slots.has_value();
    for (std::string& host : is_list ? expand_host_list(hosts) : Words{hosts.substr(hosts.find('@') + 1)}) {
      within_limit(std::ssize(host), longest_name, "characters in a host name");
      if (host.empty()) throw InputError("a host's name is missing");
      if (!slots) bare_.push_back(entries_.size());
      entries_.push_back({std::move(host), slots.value_or(1), line_});
    }
    within_limit(std::ssize(entries_), has_list_ ? most_listed_hosts : most_hostfile_entries, "hosts in a hostfile");
  }

  // To the entries from `first` on. One number stands for all.
  void give_tasks(std::size_t first, const std::vector<std::int64_t>& tasks) {
    if (tasks.size() != 1 && tasks.size() != entries_.size() - first) {
      throw InputError(fmt::format("there are {} hosts, but tasks for {}", entries_.size() - first, tasks.size()));
    }
    for (std::size_t i = first; i < entries_.size(); ++i) entries_[i].slots = tasks[(i - first) % tasks.size()];
    while (!bare_.empty() && bare_.back() >= first) bare_.pop_back();
    gives_slots_ = true;
  }

  // A line of `env | grep SLURM`.
  bool read_slurm_variable(const std::string& word) {
    const Words sides = trimmed_parts(word, "=");
    if (sides.size() < 2 || !word.starts_with("SLURM")) return false;
    if (is_among(sides[0], {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}) && entries_.empty()) add(sides[1] + ',', {});
    if (sides[0] == "SLURM_TASKS_PER_NODE") job_tasks_ = expand_task_counts(sides[1]);
    return true;
  }

  // Open MPI's rank R=NAME slot=CORES.
  bool read_rank(const Words& words) {
    const Words sides = words.size() > 1 ? trimmed_parts(words[1], "=") : Words();
    if (lower_trimmed(words[0]) != "rank" || sides.size() != 2 || !whole_number(sides[0])) return false;
    if (sides[1].empty() || sides[1].starts_with('+')) throw InputError("write the name of the rank's host");
    if (!by_rank_.try_emplace(slot_count(sides[0]), HostfileEntry{sides[1], 1, line_}).second) {
      throw InputError(fmt::format("rank {} has two lines", sides[0]));
    }
    gives_slots_ = true;
    return true;
  }

  // Slurm's LIST TASKS, Grid Engine's NAME N QUEUE RANGE, or LSF's NAME N NAME N ...
  bool read_numbers(const Words& words) {
    if (words.size() < 2 || !whole_number(words[1].substr(0, words[1].find_first_of("(,")))) return false;
    if (words.size() == 2) {
      const std::size_t first = entries_.size();
      add(words[0], 0);
      give_tasks(first, expand_task_counts(words[1]));
      return true;
    }
    const bool has_queue = words[2].find('@') != std::string::npos || (words.size() == 4 && !whole_number(words[3]));
    const std::size_t end = has_queue ? 2 : words.size();
    if (end % 2 == 1) return false;
    for (std::size_t i = 0; i < end; i += 2) add(words[i], slot_count(words[i + 1]));
    return true;
  }

  // mpirun's --host NAME:N,NAME:N, and NAME*N,NAME in Slurm's SLURM_HOSTFILE.
  bool read_counted_list(const Words& words) {
    const std::string& list = words[0];
    const bool has_counts = list.find('*') != std::string::npos ||
                            (list.find(',') != std::string::npos && list.find(':') != std::string::npos);
    if (words.size() > 1 || !has_counts || list.find('[') != std::string::npos) return false;
    for (const std::string& item : split_fields(list, ",")) {
      const std::size_t mark = item.find_first_of(":*");
      add(item.substr(0, mark), mark == std::string::npos ? 1 : slot_count(item.substr(mark + 1)));
    }
    return true;
  }

  // NAME or NAME:N, and then Open MPI's or Hydra's KEY=VALUE words.
  bool read_keys(const Words& words) {
    const Words head = trimmed_parts(words[0], ":");
    if (head.size() > 2 || head.front().empty() || head.back().empty() || head[0].find('=') != std::string::npos)
      return false;
    std::optional<std::int64_t> slots;
    std::optional<std::int64_t> most;
    if (head.size() == 2) slots = slot_count(head[1]);
    for (std::size_t i = 1; i < words.size(); ++i) {
      const Words sides = trimmed_parts(words[i], "=");
      const std::string key = absl::StrReplaceAll(lower_trimmed(sides[0]), {{"-", "_"}});
      if (sides.size() != 2) return false;
      if (is_among(key, {"slots", "cpu", "count", "np"})) {
        slots = slot_count(sides[1]);
      } else if (is_among(key, {"max_slots", "slots_max", "max_cpu", "cpu_max", "max_count", "count_max"})) {
        most = slot_count(sides[1]);
      } else if (!is_among(key, {"ifhn", "binding", "user", "username", "user_name", "port"})) {
        return false;
      }
    }
    has_colons_ |= head.size() == 2;
    has_open_mpi_keys_ |= slots || most;
    add(head[0], slots ? slots : most);
    return true;
  }

  std::vector<HostfileEntry> entries_;
  std::vector<std::size_t> bare_;  // the entries that had no number
  std::map<std::int64_t, HostfileEntry> by_rank_;
  std::vector<std::int64_t> job_tasks_;
  std::size_t line_ = 0;
  bool gives_slots_ = false;
  bool has_list_ = false;
  bool has_colons_ = false;
  bool has_open_mpi_keys_ = false;
};

}  // namespace

Hostfile read_hostfile(std::string_view text, const std::string& file) {
  HostfileReader reader;
  for_each_line(text, file, [&](const std::string& line, std::size_t number) { reader.read(line, number); });
  return reader.finish(file);
}

Hostfile load_hostfile(const std::string& given) {
  if (!given.starts_with(node_list_mark))
    return read_hostfile(read_text_file(given, "hostfile", largest_platform_file), given);
  Hostfile list = read_hostfile(given.substr(node_list_mark.size()), "--nodelist");
  list.is_node_list = !list.gives_slots;
  return list;
}

}  // namespace tutti::inline platform
