#pragma once

#include <limits>
#include <list>

#include "protocol/cpu_clock.hpp"
#include "rank/threads/library_lock.hpp"
#include "support/units.hpp"

// The threads of a rank's process, and how far each has got in simulated time. See docs/threads.md.
namespace tutti::threads {

inline constexpr Seconds forever = std::numeric_limits<Seconds>::infinity();

// A reading of a thread's clock, and how it got there: by so much computation since a moment in the rank's MPI calls.
struct Moment {
  Seconds clock = 0;
  Seconds since = 0;
  Seconds computed = 0;
};

// A wait of the program's for another of its threads.
struct Wait {
  enum class Kind : std::uint8_t { none, join, mutex, condition, barrier, other };

  Kind kind = Kind::none;
  const char* call = nullptr;
  void* object = nullptr;
  Seconds timeout = forever;  // on the thread's clock
  bool is_ended = false;      // by another thread, at this moment
  Moment end{};
};

struct Thread {
  enum class Place : std::uint8_t { in_program, in_call, parked };
  enum class Team : std::uint8_t { none, at_work, between_regions };  // of OpenMP, apart from its master

  void* (*start)(void*) = nullptr;
  void* argument = nullptr;
  std::uint32_t number = 0;  // in the order of creation; the first thread of the process has 0
  pthread_t id{};
  pid_t task = 0;  // 0 until it runs
  clockid_t cpu_clock{};

  Place place = Place::in_program;
  Team team = Team::none;
  bool takes_turns = false;  // it has called MPI or slept
  Wait wait{};
  std::atomic<bool> is_knocking = false;  // for the library's lock, or the table
  std::atomic<bool> is_cancelled = false;
  std::atomic<std::uint32_t> bell = 0;  // the futex that it is parked on

  Moment time{};
  std::int64_t accounted = 0;  // of its CPU time, in nanoseconds
  // Since its last call
  Seconds seen_work = 0;  // CPU time that its clock has been brought up to date with, on the simulated core
  Seconds own_work = 0;   // by which that has advanced it
  bool has_synchronised = false;
  std::int64_t reads_in_a_row = 0;  // of its clock, with nothing else to advance it
  std::uint64_t last_burst = 0;     // of the process, in which it worked

  // From the looks that other threads take at it
  bool was_idle = false;
  int idle_looks = 0;
  std::int64_t cpu_when_idle = -1;
  std::int64_t outside_since = 0;  // the real time at which it was found waiting for something outside the process

  std::int64_t cpu_time() const { return task == 0 ? 0 : protocol::cpu_nanoseconds(cpu_clock); }
};

// Null until the thread is in the table, and again once it has ended.
inline constinit thread_local Thread* this_thread = nullptr;

// The burst that a thread has been in since its last MPI call.
struct OwnBurst {
  bool is_timed = false;
  std::uint64_t number = 0;
  std::int64_t first_cpu = -1;  // its CPU time as that began, if it is known
  std::int64_t correction = 0;  // to its CPU time, in nanoseconds
};
inline constinit thread_local OwnBurst own_burst;

struct Settings {
  bool measures_computation = false;
  double slowdown = 1;  // simulated seconds for a CPU second
  double cores = 1;
  std::atomic<std::int64_t>* published_cpu_time = nullptr;  // see protocol::BurstStart
};

// Holds the table for as long as it lives. Nothing is allocated meanwhile, since an allocator's waits lead here.
class Table {
 public:
  Table();
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  std::list<Thread>& live();
  std::list<Thread>& ended();  // and not yet joined
  // Advances its clock by what it has computed until it had used so much CPU time.
  void account(Thread& thread, std::int64_t cpu_time);
  void account_own();
  // The same for CPU time that is not the program's work: going to sleep and waking are slow where threads outnumber
  // cores.
  void skip(Thread& thread, std::int64_t cpu_time);
  void add_work(Thread& thread, Seconds work);
  // Without changing anything.
  Moment time_at(const Thread& thread, std::int64_t cpu_time) const;
  // How many threads have worked since the last time, apart from the caller.
  int count_workers();
  // Has some parked thread see whether time can pass now.
  void ring_any();

 private:
  InLibrary in_library_;
};

// From MPI_Init to MPI_Finalize.
void start_clocks(const Settings& settings, Seconds time);
void stop_clocks();
const Settings& settings();
// Whether the process has several threads, their clocks run, and the caller is the program.
bool is_simulated();

// The time that the rank's MPI calls have reached. No thread can make one earlier.
inline constinit std::atomic<Seconds> present = 0;

// Enters the caller into the table if it is not there.
Thread& own_thread();
// Whether the caller's start routine has returned.
bool has_ended();
void ring(Thread& thread);
inline void move_up(Moment& time, const Moment& to) {
  if (to.clock >= time.clock) time = to;
}
inline void move_up(Moment& time, Seconds to) {
  if (to > time.clock) time = {to, to};
}

// As pthread_create.
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*), void* argument);

}  // namespace tutti::threads
