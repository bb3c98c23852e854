#include "calibrate/import/benchmark_log.hpp"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "calibrate/import/table_lines.hpp"
#include "platform/limits.hpp"
#include "support/lines.hpp"
#include "support/quantity.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::size_t longest_log_line = 64 * KiB;  // longer ones are some other program's

// Both programs print a decimal mark, which tells their rows from other lines of numbers.
std::optional<Seconds> printed_time(const std::string& word) {
  constexpr double longest = 1e12;
  double microseconds = 0;
  const bool is_time = word.find_first_of(".,") != std::string::npos &&
                       absl::SimpleAtod(absl::StrReplaceAll(word, {{",", "."}}), &microseconds) && microseconds >= 0 &&
                       microseconds <= longest;
  return is_time ? std::optional(microseconds / 1e6) : std::nullopt;
}

Rank count_after(const std::string& line, std::string_view mark) {
  const std::vector<std::string> words = split_fields(line.substr(line.find(mark) + mark.size()), " \t=;");
  return within_limit(words.empty() ? 0 : whole_number(words[0]).value_or(0), most_ranks, "ranks");
}

bool could_start(const Launch& command, const BenchmarkTable& table) {
  if (command.program.starts_with("imb-") || table.is_imb) return command.program.starts_with("imb-") == table.is_imb;
  return absl::StrContains(command.program, '$') ||
         (command.job.collective && (!table.collective || table.collective == command.job.collective));
}

class LogScanner {
 public:
  LogScanner(const std::string& file, FileNotes& notes) : file_(file), notes_(notes) {}

  void read(const std::string& whole, std::size_t number, bool may_be_cut) {
    if (whole.size() > longest_log_line) return;
    line_ = number;
    const std::string text = without_line_prefix(whole);
    const std::string lower = lower_trimmed(text);
    const std::optional<std::string> unprefixed = after_prefix_like(prefix_, lower);
    const std::string line = unprefixed.value_or(lower);
    if (!columns_.empty() && read_row(split_fields(line, " \t"), may_be_cut)) return;
    if (read_title(lower) || read_remark(line)) return;
    if (read_header(line)) {
      if (!unprefixed) prefix_.clear();  // other output had merely run into the title
      return;
    }
    if (heads_another_table(line)) columns_.clear();
    if (std::optional<Launch> command = echoes_.read(text)) {
      if (batches_.back().runs > 0) batches_.emplace_back();
      batches_.back().commands.push_back(std::make_shared<const Launch>(std::move(*command)));
      end_table();
    }
  }

  std::optional<std::vector<BenchmarkTable>> finish() {
    end_table();
    if (!has_seen_table_) return std::nullopt;
    std::vector<BenchmarkTable> tables;
    for (auto& [table, batch, run] : found_) {
      if (find_command(table, batches_[batch], run)) tables.push_back(std::move(table));
    }
    return tables;
  }

 private:
  // Commands with no output between them, and the runs of a benchmark that follow.
  struct Batch {
    std::vector<std::shared_ptr<const Launch>> commands;
    std::size_t runs = 0;
  };
  struct Found {
    BenchmarkTable table;
    std::size_t batch;
    std::size_t run;
  };

  void note(const std::string& message) { notes_.add(file_, line_, message); }

  void end_table() {
    if (title_ && title_->refusal.empty() && !has_rows_)
      notes_.add(file_, title_->table.line, "the table has no header and rows that Tutti can read");
    title_.reset();
    columns_.clear();
  }

  void begin_table(TableTitle title) {
    end_table();
    has_seen_table_ = true;
    has_rows_ = false;
    if (!title.table.is_imb || batches_.back().runs == 0) ++batches_.back().runs;
    if (!title.refusal.empty()) note("the table is left out, as " + title.refusal);
    title.table.line = line_;
    title_ = std::move(title);
  }

  bool read_title(const std::string& line) {
    if (const auto scattered = imb_banner_in(line)) {
      end_table();
      imb_scattered_ = scattered;
      imb_uses_gpus_ = absl::StrContains(line, "gpu");
      ++batches_.back().runs;
      return true;
    }
    const std::size_t mark = absl::StrContains(line, '#') ? line.find('#') : 0;
    std::optional<TableTitle> title = osu_title_in(line);
    if (!title) title = imb_title_in(line.substr(mark));
    if (!title) return false;
    prefix_ = line.substr(0, mark);
    BenchmarkTable& table = title->table;
    if (table.is_imb && imb_uses_gpus_) title->refusal = "IMB-MPI1-GPU is not MPI on host memory";
    if (table.is_imb) table.scattered = BenchmarkTable::Scattered::block;
    if (table.is_imb && table.collective == Collective::reduce_scatter) {
      table.scattered = imb_scattered_.value_or(table.scattered);
      if (!imb_scattered_) note("IMB's banner is missing, so sizes are taken as blocks, as from 2019 Update 1 on");
    }
    begin_table(std::move(*title));
    return true;
  }

  // The lines between a title and its header.
  bool read_remark(const std::string& line) {
    if (!title_) return false;
    BenchmarkTable& table = title_->table;
    if (absl::StrContains(line, "#processes")) {
      table.ranks = count_after(line, "#processes");
      if (absl::StrContains(line, "rank order"))
        note("IMB's -map changed the order of the ranks; they count as in blocks");
    } else if (absl::StrContains(line, "processes waiting") || absl::StrContains(line, "process waiting")) {
      table.waiting_ranks = count_after(line, "(");
    } else if (absl::StrContains(line, "datatype: mpi_")) {
      table.element_bytes = absl::StrContains(line, "_char") ? 1 : absl::StrContains(line, "mpi_double") ? 8 : 4;
    } else {
      return false;
    }
    return true;
  }

  bool read_header(const std::string& line) {
    std::vector<TableColumn> columns = table_columns_in(line);
    if (columns.empty()) return false;
    if (!title_) begin_table({{.is_imb = absl::StrContains(line, "[usec]")}});
    if (!title_->refusal.empty()) return true;
    columns_ = std::move(columns);
    BenchmarkTable table = title_->table;
    table.is_mean = !has_column(TableColumn::slowest);
    if (!has_column(TableColumn::size) && !table.collective) table.collective = Collective::barrier;
    if (table.is_imb && !table.collective) table.scattered = BenchmarkTable::Scattered::block;
    table.launch = std::make_shared<const Launch>(echoes_.surroundings());
    found_.push_back({std::move(table), batches_.size() - 1, batches_.back().runs - 1});
    return true;
  }

  bool has_column(TableColumn column) const { return std::ranges::count(columns_, column) > 0; }

  // Returns whether the line is meant as a row.
  bool read_row(const std::vector<std::string>& words, bool may_be_cut) {
    const auto cell = [&](TableColumn column) {
      const auto position = to_size(std::ranges::find(columns_, column) - columns_.begin());
      return position < std::min(columns_.size(), words.size()) ? words[position] : std::string();
    };
    const auto is_time = [](const std::string& word) { return printed_time(word).has_value(); };
    const auto is_refusal = [](const std::string& word) {
      return word.starts_with("out-of-mem") || word.starts_with("time-out") || word.starts_with("int-overflow");
    };
    if (words.empty() || !(whole_number(words[0]) || (!has_column(TableColumn::size) && is_time(words[0]))))
      return false;
    if (std::ranges::any_of(words, is_refusal)) {
      note("a size that IMB did not run is left out");
      return true;
    }
    if (std::ranges::none_of(words, is_time) && !(may_be_cut && words.size() <= columns_.size())) return false;

    BenchmarkTable& table = found_.back().table;
    const std::optional<Bytes> size = has_column(TableColumn::size) ? whole_number(cell(TableColumn::size)) : 0;
    const std::string time = cell(table.is_mean ? TableColumn::mean : TableColumn::slowest);
    const std::optional<Seconds> seconds = printed_time(time);
    const bool is_cut = may_be_cut && time == words.back() && time.find_first_of(".,") + 2 >= time.size();
    constexpr Seconds shortest = 1e-12;
    if (words.size() != columns_.size() || !size || *size > largest_size || !seconds || is_cut) {
      note("a row that is cut short, or mixed with other output, is left out");
    } else if (cell(TableColumn::validation).starts_with("fail") ||
               cell(TableColumn::defects).find_first_of("123456789") != std::string::npos) {
      note("a row whose validation says Fail is left out");
    } else if (!table.is_imb && !table.rows.empty() && *size < table.rows.back().size && *size != table.rows[0].size) {
      note("a line whose size is out of order is taken for other output, and left out");
    } else if (*size > 0 || !has_column(TableColumn::size)) {  // an empty call moves nothing
      if (*seconds < shortest) note("a row with a time of 0 is left out");
      if (*seconds >= shortest) table.rows.push_back({*size, *seconds, line_});
    }
    has_rows_ = true;
    return true;
  }

  // Echoes and output may go through different buffers, so several commands can come before their tables.
  bool find_command(BenchmarkTable& table, const Batch& batch, std::size_t run) {
    if (batch.commands.size() == batch.runs && could_start(*batch.commands[run], table)) {
      table.launch = batch.commands[run];
      return true;
    }
    std::shared_ptr<const Launch> last;
    for (const std::shared_ptr<const Launch>& command : batch.commands) {
      if (!could_start(*command, table)) continue;
      if (last && *last != *command && batch.runs > 1) {
        notes_.add(file_, table.line, "the table is left out, as several commands before it could have printed it");
        return false;
      }
      last = command;
    }
    if (last) table.launch = last;
    return true;
  }

  const std::string& file_;
  FileNotes& notes_;
  std::size_t line_ = 0;
  ShellEchoes echoes_;
  std::vector<Batch> batches_{1};
  std::optional<BenchmarkTable::Scattered> imb_scattered_;
  bool imb_uses_gpus_ = false;
  std::string prefix_;                // what stood before the last title, and may stand before each line of its table
  std::optional<TableTitle> title_;   // of the present table
  std::vector<TableColumn> columns_;  // empty where no rows are wanted
  bool has_rows_ = false;
  bool has_seen_table_ = false;
  std::vector<Found> found_;
};

}  // namespace

std::optional<std::vector<BenchmarkTable>> find_benchmark_tables(std::string_view text, const std::string& file,
                                                                 FileNotes& notes) {
  LogScanner scanner(file, notes);
  const std::size_t unended_line = to_size(std::ranges::count(text, '\n')) + 1;
  for_each_line(text, file, [&](const std::string& line, std::size_t number) {
    scanner.read(line, number, number == unended_line);
  });
  return scanner.finish();
}

std::optional<Bytes> call_bytes(const BenchmarkTable& table, Collective collective, Rank ranks, Bytes size) {
  using enum BenchmarkTable::Scattered;
  if (regular_form(collective) != Collective::reduce_scatter || table.scattered == block) return size;
  const Count elements = size / table.element_bytes;
  if (elements < ranks + (table.scattered == vector_with_spare_element ? 1 : 0)) return std::nullopt;
  // Spare elements go to the first ranks of reduce_scatter, and are dropped by reduce_scatter_block.
  return (elements + (collective == Collective::reduce_scatter ? ranks / 2 : 0)) / ranks * table.element_bytes;
}

}  // namespace tutti::calibrate
