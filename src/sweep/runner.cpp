#include "sweep/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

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

// What a run has added to a point.
nlohmann::json news_of(std::size_t index, const Result& point) {
  const auto [computing, transferring, waiting] = point.time;
  nlohmann::json news = {
      {"index", index},       {"ranks", point.ran.ranks}, {"selector", point.ran.selector},
      {"error", point.error}, {"limit", point.limit},     {"time", {computing, transferring, waiting}}};
  if (point.seconds) news["seconds"] = *point.seconds;
  return news;
}

void take_news(const nlohmann::json& news, Result& point) {
  const std::array<Seconds, 3> time = news.at("time");
  point.time = {time[0], time[1], time[2]};
  news.at("ranks").get_to(point.ran.ranks);
  news.at("selector").get_to(point.ran.selector);
  news.at("error").get_to(point.error);
  news.at("limit").get_to(point.limit);
  if (news.contains("seconds")) point.seconds = news.at("seconds").get<Seconds>();
}

class Runner {
 public:
  Runner(const Job& job, std::vector<Result> points, Team& team)
      : job_(job), points_(std::move(points)), team_(team), progress_("sweeping", points_.size()) {}

  Sweep run() {
    const bool runs_side_by_side = job_.at_once > 1 || team_.size() > 1;
    std::size_t next = 0;
    bool must_take_turns = false;
    // Until one run has succeeded, and shown whether it writes files.
    for (bool is_known = !job_.may_write_files || !runs_side_by_side || points_.size() == 1;
         !is_known && next < points_.size() && stop_signal_ == 0; ++next) {
      bool has_written = false;
      if (team_.leads()) {
        const auto files_before = files_here(job_.logs);
        run_here({next}, 1);
        has_written = points_[next].seconds && files_before != files_here(job_.logs);
      }
      share_results();
      must_take_turns = team_.exchange(has_written ? "written" : "")[0] == "written";
      is_known = points_[next].seconds.has_value();
    }
    if (must_take_turns && team_.leads()) {
      fmt::print(stderr, "tutti: note: files here changed during the first run, so runs take turns; see --jobs\n");
    }

    run_here(own_share(next, must_take_turns), must_take_turns ? 1 : to_size(job_.at_once));
    share_results();
    std::erase_if(points_, [](const Result& point) { return !point.seconds && point.error.empty(); });
    return {std::move(points_), stop_signal_};
  }

 private:
  // The points are dealt by their ranks, so that no process gets all the large ones.
  std::vector<std::size_t> own_share(std::size_t first, bool all_for_the_leader) const {
    std::vector<std::size_t> by_size(points_.size() - first);
    std::iota(by_size.begin(), by_size.end(), first);
    std::ranges::stable_sort(by_size, std::greater(), [&](std::size_t index) { return points_[index].ran.ranks; });
    std::vector<std::size_t> own;
    for (std::size_t i = 0; i < by_size.size(); ++i) {
      if (all_for_the_leader ? team_.leads() : team_.takes(i)) own.push_back(by_size[i]);
    }
    std::ranges::sort(own);
    return own;
  }

  void run_here(const std::vector<std::size_t>& indices, std::size_t at_once) {
    std::size_t started = 0;
    const auto has_more = [&] { return started < indices.size() && stop_signal_ == 0 && children_.stop_signal() == 0; };
    while (children_.running() > 0 || has_more()) {
      if (has_more() && children_.running() < at_once) {
        start(indices[started++]);
      } else if (const std::optional<Children::Ending> ending = children_.wait()) {
        finish(ending->tag, ending->status);
      } else {
        progress_.show(label_of(points_[indices[started - 1]].asked));
      }
    }
  }

  void share_results() {
    const nlohmann::json own = {{"signal", children_.stop_signal()},
                                {"points", std::exchange(news_, nlohmann::json::array())}};
    const std::vector<std::uint8_t> packed = nlohmann::json::to_cbor(own);
    for (const std::string& text : team_.exchange({packed.begin(), packed.end()})) {
      const nlohmann::json theirs = nlohmann::json::from_cbor(text);
      stop_signal_ = std::max(stop_signal_, theirs.at("signal").get<int>());
      for (const nlohmann::json& news : theirs.at("points")) take_news(news, points_.at(news.at("index")));
    }
  }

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
    news_.push_back(news_of(index, point));
    std::error_code ignored;
    fs::remove(report_of(index), ignored);
    if (job_.logs.empty()) fs::remove(log_of(index), ignored);
    progress_.advance();
  }

  const Job& job_;
  std::vector<Result> points_;
  Team& team_;
  nlohmann::json news_ = nlohmann::json::array();  // of the points that have ended here and are not yet shared
  int stop_signal_ = 0;                            // of any process of the team
  TemporaryFolder folder_{fs::temp_directory_path() / "tutti-sweep"};
  Progress progress_;
  Children children_;
};

}  // namespace

Sweep run_points(const Job& job, std::vector<Result> points, Team& team) {
  return Runner(job, std::move(points), team).run();
}

}  // namespace tutti::sweep
