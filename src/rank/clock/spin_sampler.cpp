#include "rank/clock/spin_sampler.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <numeric>
#include <string_view>

#include "rank/clock/clock.hpp"

namespace tutti::rank {
namespace {

using namespace std::chrono_literals;

// A thread's state at one instruction.
struct Sample {
  std::uintptr_t instruction = 0;
  std::size_t floating_point = 0;               // a hash
  std::array<std::uintptr_t, 16 + 64> words{};  // the registers, and the top of the stack
};

std::optional<Sample> sample_of([[maybe_unused]] const mcontext_t& machine) {
#ifdef __x86_64__
  Sample sample{static_cast<std::uintptr_t>(machine.gregs[REG_RIP])};
  const auto& vectors = machine.fpregs->_xmm;
  sample.floating_point = std::hash<std::string_view>()({reinterpret_cast<const char*>(vectors), sizeof vectors});
  std::copy_n(std::begin(machine.gregs), 16, sample.words.begin());
  const auto stack = static_cast<std::uintptr_t>(machine.gregs[REG_RSP]);
  const std::uintptr_t red_zone = stack - 128;
  std::memcpy(&sample.words[16], reinterpret_cast<const void*>(red_zone),
              std::min(64 * sizeof stack, (stack | 4095U) + 1 - red_zone));
  return sample;
#else
  return std::nullopt;
#endif
}

// Tells from samples whether a loop is waiting: it stays in a few instructions, and changes nothing or only counts.
class LoopJudge {
 public:
  enum class Verdict : std::uint8_t { works, repeats, counts };

  void restart(Nanoseconds cpu_time) {
    sampled_ = repeats_ = counts_ = 0;
    began_ = cpu_time;
  }

  Verdict observe(const Sample& sample, Nanoseconds cpu_time) {
    constexpr int most_counters = 3;
    constexpr int least_samples = 3;
    const auto known = std::span(samples_).first(to_size(sampled_));
    const auto earlier = std::ranges::find(known, sample.instruction, &Sample::instruction);
    if (earlier == known.end()) {
      if (known.size() == samples_.size()) restart(cpu_time);
      samples_[to_size(sampled_++)] = sample;
      return Verdict::works;
    }
    const int changed = std::inner_product(sample.words.begin(), sample.words.end(), earlier->words.begin(), 0,
                                           std::plus(), std::not_equal_to());
    if (changed > most_counters || sample.floating_point != earlier->floating_point) {
      restart(cpu_time);
      return observe(sample, cpu_time);
    }
    *earlier = sample;
    repeats_ = changed == 0 ? repeats_ + 1 : 0;
    if (repeats_ >= least_samples) return Verdict::repeats;
    // Counting may be all that a loop is for. If it would take no time, most such loops end before they are mistaken.
    const bool is_convincing =
        client::measures_computation() || sample.instruction == counting_at_ || cpu_time - began_ > 1s;
    if (++counts_ < least_samples || !is_convincing) return Verdict::works;
    counting_at_ = sample.instruction;
    return Verdict::counts;
  }

  // The loop must run again before it is judged again, for it may now end.
  void forget_verdict() { repeats_ = counts_ = 0; }
  Nanoseconds began() const { return began_; }

 private:
  std::array<Sample, 32> samples_{};
  int sampled_ = 0;
  int repeats_ = 0;
  int counts_ = 0;
  Nanoseconds began_{};
  std::uintptr_t counting_at_ = 0;
};

constexpr Nanoseconds usual_gap = 20us;
constexpr Nanoseconds gap_after_wait = 150us;

// The CPU timer disturbs no system call, but fires only at the kernel's ticks. After a spin more are likely, and the
// wall timer catches those sooner.
struct SpinSampler {
  int windows = 0;
  timer_t cpu_timer{};
  timer_t wall_timer{};
  int quick_samples_left = 0;
  Nanoseconds last_cpu_time{};  // as the handler returned
  // Two samples are alike also if the thread has not run between them, and a signal alone can take tens of
  // microseconds. That matters most for the first after a wait, which may have ended the loop.
  Nanoseconds least_gap = usual_gap;
  Seconds last_clock = 0;
  LoopJudge judge;
};
constinit SpinSampler sampler;

void take_sample(const mcontext_t& machine) {
  constexpr int quick_samples = 200;
  const Nanoseconds cpu_time = real_time(CLOCK_THREAD_CPUTIME_ID);
  if (cpu_time - sampler.last_cpu_time < sampler.least_gap) return;
  sampler.least_gap = usual_gap;
  const std::optional<Sample> sample = sample_of(machine);
  if (!sample || threads::InLibrary::is_caller()) return sampler.judge.restart(cpu_time);
  if (std::exchange(sampler.last_clock, client::present_clock()) != sampler.last_clock) sampler.judge.restart(cpu_time);

  const LoopJudge::Verdict verdict = sampler.judge.observe(*sample, cpu_time);
  if (verdict == LoopJudge::Verdict::works) return;
  sampler.judge.forget_verdict();
  wait_in_spin(verdict == LoopJudge::Verdict::counts ? std::optional(to_seconds(cpu_time - sampler.judge.began()))
                                                     : std::nullopt);
  sampler.last_clock = client::present_clock();
  sampler.least_gap = gap_after_wait;
  // A loop that may be computing would be charged for the signals.
  if (verdict == LoopJudge::Verdict::repeats || !client::measures_computation())
    sampler.quick_samples_left = quick_samples;
}

void on_timer(int /*signal*/, siginfo_t* /*details*/, void* context) {
  if (sampler.windows == 0 || init_state() != InitState::running) return;
  const int error = errno;
  take_sample(static_cast<const ucontext_t*>(context)->uc_mcontext);
  if (sampler.quick_samples_left > 0) {
    --sampler.quick_samples_left;
    const itimerspec once{{}, to_timespec(sampler.least_gap * 3 / 2)};
    timer_settime(sampler.wall_timer, 0, &once, nullptr);
  }
  sampler.last_cpu_time = real_time(CLOCK_THREAD_CPUTIME_ID);
  errno = error;
}

}  // namespace

void start_sampling_spins() {
  if (sampler.windows++ > 0) return;
  const int signal = SIGRTMAX - 5;
  struct sigaction action {};
  action.sa_sigaction = on_timer;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = gettid();
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &sampler.cpu_timer) != 0 ||
      timer_create(CLOCK_MONOTONIC, &event, &sampler.wall_timer) != 0)
    client::abort(1, "cannot make the timers that a window needs: raise `ulimit -i`");
  const itimerspec every_tick{to_timespec(1ms), to_timespec(1ms)};
  timer_settime(sampler.cpu_timer, 0, &every_tick, nullptr);
}

void stop_sampling_spins() {
  if (--sampler.windows > 0) return;
  timer_delete(sampler.cpu_timer);
  timer_delete(sampler.wall_timer);
}

}  // namespace tutti::rank
