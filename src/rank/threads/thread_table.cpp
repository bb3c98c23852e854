#include "rank/threads/thread_table.hpp"

#include <algorithm>
#include <utility>

#include "protocol/futex.hpp"

namespace tutti::threads {
namespace {

// Never destroyed, since threads may outlive main().
union Lists {
  constexpr Lists() : unused() {}
  ~Lists() {}  // NOLINT(modernize-use-equals-default)

  char unused;
  struct {
    std::list<Thread> live;
    std::list<Thread> ended;
  } threads;
};

constinit Mutex table_mutex;
constinit Lists lists;
constinit bool has_lists = false;
constinit Settings clock_settings;
constinit std::atomic<bool> clocks_run = false;
constinit std::uint32_t threads_made = 0;
constinit std::size_t most_live = 1;
constinit Seconds cores_free = 0;  // when the rank's cores have done all the work so far
constinit std::uint64_t process_burst = 1;
constinit int workers = 0;
constinit thread_local bool is_past_end = false;

void end_thread(void* /*thread*/) {
  constexpr std::size_t most_kept = 1 << 14;  // nobody joins a detached thread
  const InLibrary in_library;
  std::list<Thread> forgotten;
  Table table;
  table.account_own();
  Thread* const thread = std::exchange(this_thread, nullptr);
  is_past_end = true;
  for (Thread& other : table.live()) {
    if (other.wait.object == reinterpret_cast<void*>(thread->id)) other.wait.is_ended = true;
  }
  const auto place = std::ranges::find(table.live(), thread, [](Thread& live) { return &live; });
  table.ended().splice(table.ended().begin(), table.live(), place);
  if (table.ended().size() > most_kept) forgotten.splice(forgotten.end(), table.ended(), --table.ended().end());
  table.ring_any();
}

void adopt(Thread& thread) {
  static const pthread_key_t at_exit = [] {
    pthread_atfork([] { table_mutex.lock(); }, [] { table_mutex.unlock(); }, [] { table_mutex.unlock(); });
    pthread_key_t key{};
    pthread_key_create(&key, end_thread);
    return key;
  }();
  pthread_setspecific(at_exit, &thread);
  std::list<Thread> forgotten;
  Table table;
  thread.id = pthread_self();
  thread.task = gettid();
  pthread_getcpuclockid(thread.id, &thread.cpu_clock);
  thread.accounted = own_burst.first_cpu >= 0 ? own_burst.first_cpu : thread.cpu_time();
  this_thread = &thread;
  // The id is in use again, so nobody will join the thread that had it.
  for (Thread& other : table.live()) {
    if (other.wait.object == reinterpret_cast<void*>(thread.id)) other.wait.is_ended = false;
  }
  if (const auto old = std::ranges::find(table.ended(), thread.id, &Thread::id); old != table.ended().end())
    forgotten.splice(forgotten.end(), table.ended(), old);
}

std::list<Thread>::iterator add_thread(const Moment& time, bool is_first) {
  std::list<Thread> added(1);
  added.front().time = time;
  Table table;
  added.front().number = is_first ? 0 : ++threads_made;
  table.live().splice(table.live().end(), added);
  most_live = std::max(most_live, table.live().size());
  return --table.live().end();
}

void* run_thread(void* entry) {
  Thread& thread = *static_cast<Thread*>(entry);
  {
    const InLibrary in_library;
    adopt(thread);
  }
  return thread.start(thread.argument);
}

Seconds on_simulated_core(std::int64_t nanoseconds) {
  return static_cast<double>(std::max<std::int64_t>(0, nanoseconds)) * 1e-9 * clock_settings.slowdown;
}

}  // namespace

Table::Table() {
  if (!table_mutex.try_lock()) {
    // Its holder may be looking for threads that run, and would take this one for asleep.
    if (this_thread != nullptr) this_thread->is_knocking = true;
    table_mutex.lock();
    if (this_thread != nullptr) this_thread->is_knocking = false;
  }
  if (!std::exchange(has_lists, true)) std::construct_at(&lists.threads);
}

Table::~Table() { table_mutex.unlock(); }

// NOLINTBEGIN(readability-convert-member-functions-to-static): only a holder of the table may call them

std::list<Thread>& Table::live() { return lists.threads.live; }
std::list<Thread>& Table::ended() { return lists.threads.ended; }

// Work ends when the rank's cores have got through it and all before it, but gets at least a fair share of them.
void Table::add_work(Thread& thread, Seconds work) {
  if (work <= 0) return;
  if (&thread != this_thread || thread.place == Thread::Place::in_program)
    workers += std::exchange(thread.last_burst, process_burst) != process_burst ? 1 : 0;
  const double cores = clock_settings.cores;
  cores_free = std::max(cores_free, std::min(thread.time.clock, present.load())) + work / cores;
  const Seconds longest = work * std::max(1.0, static_cast<double>(most_live) / cores);
  const Seconds length = std::clamp(cores_free - thread.time.clock, work, longest);
  thread.time.clock += length;
  thread.time.computed += length;
  thread.own_work += length;
}

void Table::account(Thread& thread, std::int64_t cpu_time) {
  if (cpu_time <= thread.accounted || thread.team == Thread::Team::between_regions) return;
  if (std::exchange(thread.was_idle, false)) move_up(thread.time, present);
  const Seconds work = on_simulated_core(cpu_time - std::exchange(thread.accounted, cpu_time));
  thread.seen_work += work;
  if (clock_settings.measures_computation) add_work(thread, work);
}

void Table::account_own() {
  if (this_thread->was_idle) move_up(this_thread->time, present);
  if (clock_settings.measures_computation) account(*this_thread, this_thread->cpu_time());
  this_thread->was_idle = false;
}

void Table::skip(Thread& thread, std::int64_t cpu_time) {
  thread.seen_work =
      clock_settings.measures_computation ? thread.seen_work + on_simulated_core(cpu_time - thread.accounted) : 0;
  thread.accounted = std::max(thread.accounted, cpu_time);
  thread.has_synchronised = true;
}

Moment Table::time_at(const Thread& thread, std::int64_t cpu_time) const {
  Moment time = thread.time;
  if (thread.was_idle) move_up(time, present);
  const Seconds work = clock_settings.measures_computation ? on_simulated_core(cpu_time - thread.accounted) : 0;
  return {time.clock + work, time.since, time.computed + work};
}

int Table::count_workers() {
  const int own = this_thread->last_burst == process_burst++ ? 1 : 0;
  return std::exchange(workers, 0) - own;
}

void Table::ring_any() {
  const auto parked = std::ranges::find(live(), Thread::Place::parked, &Thread::place);
  if (parked != live().end()) ring(*parked);
}

// NOLINTEND(readability-convert-member-functions-to-static)

void start_clocks(const Settings& settings, Seconds time) {
  Table table;
  clock_settings = settings;
  present = time;
  for (Thread& thread : table.live()) {
    thread.time = {time, time};
    thread.accounted = thread.cpu_time();
  }
  clocks_run = true;
}

void stop_clocks() { clocks_run = false; }
const Settings& settings() { return clock_settings; }
bool is_simulated() { return has_threads() && clocks_run && !InLibrary::is_caller(); }
bool has_ended() { return is_past_end; }

Thread& own_thread() {
  if (this_thread != nullptr) return *this_thread;
  const InLibrary in_library;
  Thread& thread = *add_thread({present, present}, gettid() == getpid());
  adopt(thread);
  const Table table;
  thread.takes_turns = own_burst.number > 0;
  return thread;
}

void ring(Thread& thread) {
  ++thread.bell;
  protocol::futex_wake(thread.bell);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*), void* argument) {
  const InLibrary in_library;
  Thread& creator = own_thread();
  creator.reads_in_a_row = 0;
  if (clocks_run) *clock_settings.published_cpu_time = -1;  // the new thread may call before its creator does
  const Moment time = [&] {
    Table table;
    const bool computes = creator.place == Thread::Place::in_program;
    return computes ? table.time_at(creator, creator.cpu_time()) : Moment{present, present};
  }();
  const auto entry = add_thread(time, false);
  entry->start = start;
  entry->argument = argument;
  const int error = TUTTI_REAL(pthread_create)(thread, attributes, run_thread, &*entry);
  if (error == 0) return 0;
  std::list<Thread> forgotten;
  Table table;
  forgotten.splice(forgotten.end(), table.live(), entry);
  return error;
}

}  // namespace tutti::threads
