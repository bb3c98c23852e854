// select, poll and epoll with a timeout, which R, Perl, Tcl and event loops use as their way to sleep.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>

#include "rank/clock/clock.hpp"
#include "rank/interposing.hpp"

namespace tutti::rank {
namespace {

// With nothing to watch it is a sleep. Otherwise it waits in reality, and a timeout takes simulated time as well, or
// the program would find itself early and wait again. Other threads keep to real time, so as not to miss their input.
int wait_on_descriptors(Nanoseconds timeout, bool watches_any, const auto& really) {
  if (timeout <= Nanoseconds(0) || !shown_time(CLOCK_MONOTONIC)) return really();
  if (!watches_any) return sleep_in_simulation(timeout) ? really() : 0;
  const int ready = really();
  if (ready == 0 && in_main_thread() && !client::has_several_callers()) sleep_in_simulation(timeout);
  return ready;
}

Nanoseconds length_of_timeout(const timespec* timeout) { return timeout ? to_duration(*timeout) : Nanoseconds(0); }

bool has_descriptors(int end, std::initializer_list<const fd_set*> sets) {
  if (end > FD_SETSIZE) return true;
  for (int descriptor = 0; descriptor < end; ++descriptor) {
    if (std::ranges::any_of(sets, [&](const fd_set* set) { return set && FD_ISSET(descriptor, set); })) return true;
  }
  return false;
}

}  // namespace
}  // namespace tutti::rank

#pragma GCC visibility push(default)
extern "C" {

int select(int end, fd_set* reading, fd_set* writing, fd_set* failing, timeval* timeout) {
  using namespace tutti::rank;
  const Nanoseconds length = timeout ? to_duration({timeout->tv_sec, timeout->tv_usec * 1000}) : Nanoseconds(0);
  const int ready = wait_on_descriptors(length, has_descriptors(end, {reading, writing, failing}),
                                        [&] { return TUTTI_REAL(select)(end, reading, writing, failing, timeout); });
  if (ready == 0 && timeout) *timeout = {};
  return ready;
}

int pselect(int end, fd_set* reading, fd_set* writing, fd_set* failing, const timespec* timeout, const sigset_t* mask) {
  using namespace tutti::rank;
  return wait_on_descriptors(length_of_timeout(timeout), has_descriptors(end, {reading, writing, failing}),
                             [&] { return TUTTI_REAL(pselect)(end, reading, writing, failing, timeout, mask); });
}

int poll(pollfd* watched, nfds_t count, int milliseconds) {
  return tutti::rank::wait_on_descriptors(std::chrono::milliseconds(milliseconds), count > 0,
                                          [&] { return TUTTI_REAL(poll)(watched, count, milliseconds); });
}

int ppoll(pollfd* watched, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return tutti::rank::wait_on_descriptors(tutti::rank::length_of_timeout(timeout), count > 0,
                                          [&] { return TUTTI_REAL(ppoll)(watched, count, timeout, mask); });
}

int epoll_pwait(int poller, epoll_event* events, int room, int milliseconds, const sigset_t* mask) {
  return tutti::rank::wait_on_descriptors(std::chrono::milliseconds(milliseconds), true, [&] {
    return TUTTI_REAL(epoll_pwait)(poller, events, room, milliseconds, mask);
  });
}

int epoll_wait(int poller, epoll_event* events, int room, int milliseconds) {
  return epoll_pwait(poller, events, room, milliseconds, nullptr);
}

}  // extern "C"
#pragma GCC visibility pop
