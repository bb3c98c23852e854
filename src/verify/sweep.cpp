#include "verify/sweep.hpp"

#include "verify/case_source.hpp"

namespace tutti::inline verify {
namespace {

struct SweepSize {
  Rank every_count_up_to;
  int cases_at_small_counts;  // up to 12 ranks, where cases cost little and most faults show
  int cases_at_other_counts;
  int cases_per_variant;
  std::vector<Rank> larger_counts;
  std::int64_t affordable_steps;  // a case that takes more is the last of the larger counts
};

const SweepSize& size_of_sweep(Effort effort) {
  static const SweepSize quick{17, 10, 3, 2, {24, 32, 33}, 10'000};
  static const SweepSize full{64, 60, 6, 8, {65, 96, 127, 128, 129, 210, 257, 512, 1000, 1025, 2049, 4096}, 60'000};
  return effort == Effort::quick ? quick : full;
}

class Sweep {
 public:
  explicit Sweep(std::vector<Spec> variants) : variants_(std::move(variants)) {}

  Findings run(const SweepSize& size) {
    for (Rank ranks = 1; ranks <= size.every_count_up_to; ++ranks) {
      const int cases = ranks <= 12 ? size.cases_at_small_counts : size.cases_at_other_counts;
      for (int i = 0; i < cases; ++i) check_one([&] { return source_.draw(usual_or_varied(i), ranks); });
    }
    for (const Spec& variant : variants_) {
      const auto draw = [&] { return source_.draw(variant, static_cast<Rank>(2 + source_.below(23))); };
      for (int i = 0; i < size.cases_per_variant; ++i) check_one(draw);
    }
    for (const Rank ranks : size.larger_counts) {
      const std::int64_t steps = check_one([&] { return source_.draw(variants_.front(), ranks); });
      if (steps > size.affordable_steps) break;
    }
    if (findings_.checked == 0 && findings_.failures.empty()) {
      const Spec& spec = variants_.front();
      findings_.failures.push_back({{.collective = spec.algorithm->collective, .spec = spec},
                                    {FaultKind::never_ran, "no case of the sweep meets its needs"},
                                    spec.text()});
    }
    return findings_;
  }

 private:
  const Spec& usual_or_varied(int turn) { return turn % 3 == 0 ? variants_.front() : source_.one_of(variants_); }

  // Draws until a case meets the algorithm's needs. Returns the steps that it took.
  template <typename Draw>
  std::int64_t check_one(Draw draw) {
    constexpr int most_attempts = 24;
    for (int attempt = 0; attempt < most_attempts && findings_.failures.empty(); ++attempt) {
      const Case call = draw();
      const Verdict verdict = check_case(call);
      if (verdict.ran) ++findings_.checked;
      if (verdict.fault) findings_.failures.push_back(smallest_failure(call));
      if (verdict.ran || call.ranks == 1) return verdict.steps;
    }
    return 0;
  }

  std::vector<Spec> variants_;
  CaseSource source_{1};
  Findings findings_;
};

}  // namespace

void Findings::add(const Findings& more) {
  checked += more.checked;
  skipped += more.skipped;
  failures.insert(failures.end(), more.failures.begin(), more.failures.end());
}

Findings verify_algorithm(const Algorithm& algorithm, Effort effort) {
  return Sweep(variants_of(algorithm)).run(size_of_sweep(effort));
}

Findings verify_spec(const Spec& spec, Effort effort) { return Sweep({spec}).run(size_of_sweep(effort)); }

}  // namespace tutti::inline verify
