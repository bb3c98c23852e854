#include "calibrate/import/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "platform/limits.hpp"
#include "support/error.hpp"
#include "support/file_streams.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::int64_t most_log_files = 100'000;

// Sorted, and without hidden ones.
std::vector<std::string> files_below(const std::string& folder) try {
  std::vector<std::string> files;
  for (std::filesystem::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
      within_limit(std::ssize(files), most_log_files, "files in a folder");
    }
  }
  std::ranges::sort(files);
  return files;
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError(fmt::format("cannot read the folder '{}': {}", folder, error.code().message()));
}

class Importer {
 public:
  explicit Importer(const JobFacts& given) : given_(given) {}

  // Among several files, such as a shell's `logs/*`, one may be a job's error output.
  void read_file(const std::string& path, bool is_alone) {
    const std::string text = read_text_file(path, "measurements");
    if (!is_measurement_table(text) && read_log(text, path)) return;
    if (is_alone || is_csv(path) || is_measurement_table(text)) {
      std::ranges::move(parse_measurements(text, path, given_, notes_), std::back_inserter(rows_));
    } else {
      notes_.add(path, 0, no_table);
    }
  }

  // A folder also holds scripts, programs, and the CSV file that an earlier import made of these logs.
  void read_folder(const std::string& folder) {
    const std::vector<std::string> files = files_below(folder);
    Progress progress("reading", files.size());
    for (const std::string& path : files) {
      progress.advance(path);
      if (is_csv(path)) {
        notes_.add(path, 0, "a CSV file in a folder is left out; name it to have it read");
      } else if (const std::optional<std::string> text = text_of(path); text && !read_log(*text, path)) {
        notes_.add(path, 0, no_table);
      }
    }
  }

  ImportedTimings finish() { return {std::move(rows_), notes_.lines()}; }

 private:
  static constexpr const char* no_table = "the file is left out, as it has no table of OSU or IMB";

  static bool is_csv(const std::string& path) { return lower_trimmed(path).ends_with(".csv"); }

  std::optional<std::string> text_of(const std::string& path) {
    claim_input(path);
    try {
      return read_text_file(path, "file");
    } catch (const InputError& error) {
      const std::string message = error.what();
      notes_.add(path, 0, "the file is left out: " + message.substr(message.rfind("': ") + 3));
      return std::nullopt;
    }
  }

  bool read_log(const std::string& text, const std::string& path) {
    std::optional<std::vector<Measurement>> rows = parse_benchmark_log(text, path, given_, notes_);
    if (rows) std::ranges::move(*rows, std::back_inserter(rows_));
    return rows.has_value();
  }

  const JobFacts& given_;
  FileNotes notes_;
  std::vector<Measurement> rows_;
};

}  // namespace

ImportedTimings import_timings(std::span<const std::string> paths, const JobFacts& given) {
  Importer importer(given);
  for (const std::string& path : paths) {
    std::error_code ignored;
    std::filesystem::is_directory(path, ignored) ? importer.read_folder(path)
                                                 : importer.read_file(path, paths.size() == 1);
  }
  ImportedTimings timings = importer.finish();
  if (timings.rows.empty() && !paths.empty()) {
    throw InputError(fmt::format("'{}' has no timings of collectives{}{}", paths[0],
                                 timings.notes.empty() ? "" : "\n  ", fmt::join(timings.notes, "\n  ")));
  }
  return timings;
}

}  // namespace tutti::calibrate
