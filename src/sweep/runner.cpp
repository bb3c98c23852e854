#include "sweep/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"
#include "support/temporary_folder.hpp"
#include "support/text.hpp"
#include "sweep/children.hpp"
#include "sweep/series.hpp"

namespace tutti::sweep {
namespace {

namespace fs = std::filesystem;

// When the files in the working folder, and in the folders directly inside it, were last written.
std::map<fs::path, fs::file_time_type> files_here(const fs::path& except) {
  std::map<fs::path, fs::file_time_type> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(".", fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    const bool is_ours = fs::equivalent(*entry, except, ignored);
    if (entry.depth() > 0 || is_ours) entry.disable_recursion_pending();
    if (!is_ours) files[*entry] = entry->last_write_time(ignored);
  }
  files["."] = fs::last_write_time(".", error);
  return files;
}

// Tutti's own verdict comes last, after what the program had to say.
std::string cause_of_failure(const std::string& log, int status) {
  constexpr std::string_view own = "tutti: ";
  constexpr std::size_t longest = 300;
  std::string verdict = fmt::format("exit status {}", status);
  std::string last_words;
  std::ifstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("tutti: warning: ") || line.starts_with("tutti: note: ")) continue;
    std::ranges::replace_if(
        line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    if (line.starts_with(own)) {
      verdict = line.substr(own.size(), longest);
    } else if (!trimmed(line).empty()) {
      last_words = trimmed(line).substr(0, longest);
    }
  }
  return last_words.empty() ? verdict : fmt::format("{} (last output: {})", verdict, last_words);
}

std::vector<std::string> command_for(const Job& job, const Point& point, const std::string& report) {
  std::vector<std::string> words = job.command;
  if (point.ranks > 0) words.push_back(fmt::format("--np={}", point.ranks));
  if (point.ranks_per_node > 0) words.push_back(fmt::format("--ppn={}", point.ranks_per_node));
  if (!point.platform.empty()) words.push_back("--platform=" + point.platform);
  if (!point.selector.empty()) words.push_back("--selector=" + point.selector);
  for (const Setting& setting : point.settings) words.push_back(fmt::format("--set={}={}", setting.key, setting.value));
  words.insert(words.end(), {"--report", report, "--"});
  words.insert(words.end(), job.subject.begin(), job.subject.end());
  return words;
}

class Runner {
 public:
  Runner(const Job& job, std::vector<Result> points)
      : job_(job), points_(std::move(points)), progress_("sweeping", points_.size()) {}

  Sweep run() {
    if (job_.may_write_files && job_.at_once > 1 && points_.size() > 1) files_before_ = files_here(job_.logs);
    while (children_.running() > 0 || (next_ < points_.size() && children_.stop_signal() == 0)) {
      const std::size_t room = files_before_ ? 1 : to_size(at_once_);
      if (next_ < points_.size() && children_.running() < room && children_.stop_signal() == 0) {
        start(next_++);
      } else if (const std::optional<Children::Ending> ending = children_.wait()) {
        finish(ending->tag, ending->status);
      } else {
        progress_.show(label_of(points_[next_ - 1].asked));
      }
    }
    std::erase_if(points_, [](const Result& point) { return !point.seconds && point.error.empty(); });
    return {std::move(points_), children_.stop_signal()};
  }

 private:
  std::string report_of(std::size_t index) const { return folder_.file(fmt::format("{}.json", index)); }
  std::string log_of(std::size_t index) const {
    const std::string name = fmt::format("point-{}.log", index + 1);
    return job_.logs.empty() ? folder_.file(name) : (fs::path(job_.logs) / name).string();
  }

  void start(std::size_t index) {
    if (!points_[index].error.empty()) return progress_.advance();
    children_.start(index, command_for(job_, points_[index].asked, report_of(index)), log_of(index));
  }

  void finish(std::size_t index, int status) {
    Result& point = points_[index];
    try {
      if (status == 0) read_report(read_text_file(report_of(index), "report"), point);
    } catch (const std::exception& error) {
      point.error = error.what();
    }
    if (status != 0 && children_.stop_signal() == 0) point.error = cause_of_failure(log_of(index), status);
    std::error_code ignored;
    fs::remove(report_of(index), ignored);
    if (job_.logs.empty()) fs::remove(log_of(index), ignored);
    progress_.advance();
    if (!files_before_ || status != 0) return;
    if (*std::exchange(files_before_, std::nullopt) != files_here(job_.logs)) {
      at_once_ = 1;
      fmt::print(stderr, "tutti: note: files here changed during the first run, so runs take turns; see --jobs\n");
    }
  }

  const Job& job_;
  std::vector<Result> points_;
  std::size_t next_ = 0;
  int at_once_ = job_.at_once;
  std::optional<std::map<fs::path, fs::file_time_type>> files_before_;  // until one run has succeeded
  TemporaryFolder folder_{fs::temp_directory_path() / "tutti-sweep"};
  Progress progress_;
  Children children_;
};

}  // namespace

Sweep run_points(const Job& job, std::vector<Result> points) { return Runner(job, std::move(points)).run(); }

}  // namespace tutti::sweep
