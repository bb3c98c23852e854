#include "rank/client/spin_detector.hpp"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>
#include <string_view>

#include "rank/client/loaded_libraries.hpp"
#include "rank/threads/thread_table.hpp"

namespace tutti::client {
namespace {

using Address = std::uintptr_t;
using Range = std::pair<Address, Address>;

// In DWARF's numbering. Where they are not known, no loop counts as a pure spin.
#ifdef __x86_64__
constexpr std::array preserved_registers = {3, 6, 12, 13, 14, 15};
#else
constexpr std::array<int, 0> preserved_registers{};
#endif

bool is_tuttis(Address address) { return is_in_own_library(reinterpret_cast<const void*>(address)); }

void mix(std::size_t& hash, std::size_t value) { hash = (hash ^ hash >> 29U ^ value) * 0x9e3779b97f4a7c15; }
void mix(std::size_t& hash, Range bytes) {
  mix(hash, std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.first), bytes.second - bytes.first}));
}

// The program as it made the present MPI call.
struct Caller {
  std::size_t path = 0;   // of its innermost frames
  std::size_t state = 0;  // of its registers and the top of its stack
  Address stack = 0;
  int frames = 0;
};

Caller find_caller() {
  const auto visit = [](_Unwind_Context* frame, void* result) {
    Caller& caller = *static_cast<Caller*>(result);
    const Address code = _Unwind_GetIP(frame);
    if (is_tuttis(code)) return _URC_NO_REASON;
    mix(caller.path, code);
    if (caller.frames++ == 0) {
      caller.stack = _Unwind_GetCFA(frame);
      for (const int number : preserved_registers) mix(caller.state, _Unwind_GetGR(frame, number));
      mix(caller.state, {caller.stack, std::min(caller.stack + 512, (caller.stack | 4095U) + 1)});
    }
    return caller.frames < 4 ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  Caller caller;
  _Unwind_Backtrace(visit, &caller);
  mix(caller.state, caller.path);
  return caller;
}

// Calls `visit` with each private, writable mapping. It must leave the heap as it is, so it cannot use stdio.
void for_each_mapping(const auto& visit) {
  const int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::array<char, 8192> text{};
  std::size_t kept = 0;
  for (ssize_t bytes = 0; (bytes = read(file, &text[kept], text.size() - kept)) > 0;) {
    std::string_view rest(text.data(), kept + to_size(bytes));
    for (std::size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      char* next = nullptr;
      const Range range{std::strtoul(rest.data(), &next, 16), std::strtoul(next + 1, &next, 16)};
      if (next[1] == 'r' && next[2] == 'w' && next[4] == 'p') visit(range);
    }
    std::memmove(text.data(), rest.data(), kept = rest.size());
  }
  close(file);
}

// The caller's copies of this library's thread-local variables.
Range own_thread_variables() {
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* result) {
    const auto known = reinterpret_cast<Address>(&threads::own_burst);
    const auto start = reinterpret_cast<Address>(module->dlpi_tls_data);
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || known - start >= segment.p_memsz) continue;
      *static_cast<Range*>(result) = {start, start + segment.p_memsz};
      return 1;
    }
    return 0;
  };
  Range range;
  dl_iterate_phdr(visit, &range);
  return range;
}

// Of all that the program can have written, or nothing if that could be more than `most_bytes`.
std::optional<std::size_t> hash_of_memory(Address stack, Bytes most_bytes) {
  Bytes mapped = 0;
  for_each_mapping([&](Range range) { mapped += static_cast<Bytes>(range.second - range.first); });
  if (preserved_registers.empty() || mapped == 0 || mapped > most_bytes) return std::nullopt;

  // Tutti's own frames and data change, and so does the thread's control block, where the kernel notes its core.
  const auto thread = static_cast<Address>(pthread_self());
  const std::array<Range, 3> left_out = {{{stack - 64 * KiB, stack}, own_thread_variables(), {thread, thread + 2560}}};
  const auto page_bytes = static_cast<Address>(getpagesize());
  std::size_t hash = 0;
  for_each_mapping([&](Range range) {
    std::array<unsigned char, 512> resident{};
    for (std::size_t page = 0; range.first < range.second; ++page, range.first += page_bytes) {
      if (page % resident.size() == 0) {
        mincore(reinterpret_cast<void*>(range.first),
                std::min(range.second - range.first, resident.size() * page_bytes), resident.data());
      }
      Range part{range.first, range.first + page_bytes * (resident[page % resident.size()] & 1U)};
      for (const auto& [from, to] : left_out) {
        if (from >= part.second || to <= part.first) continue;
        if (from > part.first) mix(hash, {part.first, from});
        part.first = std::min(to, part.second);
      }
      if (part.first < part.second && !is_tuttis(part.first)) mix(hash, part);
    }
  });
  return hash;
}

}  // namespace

SpinDetector::Verdict SpinDetector::observe(std::int64_t round, Seconds clock, bool is_alone) {
  const Caller caller = find_caller();
  const std::int64_t observed = round - first_round_;
  if (observed == 0) {
    first_state_ = caller.state;
    memory_.reset();
    clock_ = clock;
    caller_count_ = 0;
  }
  const auto known = std::span(callers_).first(caller_count_);
  if (std::ranges::count(known, caller.path) == 0 && known.size() < callers_.size())
    callers_[caller_count_++] = caller.path;
  if (observed == 0) return Verdict::undecided;

  const Seconds mean_round = (clock - clock_) / static_cast<double>(observed);
  if (caller.state != first_state_)
    return observed < std::min<std::int64_t>(first_round_ / 4, 2048) ? Verdict::undecided
                                                                     : conclude(Verdict::changes, mean_round);
  if (!is_alone) return conclude(Verdict::repeats, mean_round);
  // Hashing may cost about as much as the rounds so far have.
  const std::optional<std::size_t> memory = hash_of_memory(caller.stack, first_round_ * 16 * KiB);
  if (!memory || memory_)
    return conclude(memory && memory == memory_ ? Verdict::repeats : Verdict::changes, clock - clock_);
  memory_ = memory;
  clock_ = clock;
  return Verdict::undecided;
}

SpinDetector::Verdict SpinDetector::conclude(Verdict verdict, Seconds period) {
  first_round_ *= 4;
  period_ = std::max(period, 1e-9);
  return verdict;
}

bool SpinDetector::is_in_same_loop() const {
  return std::ranges::count(std::span(callers_).first(caller_count_), find_caller().path) > 0;
}

}  // namespace tutti::client
