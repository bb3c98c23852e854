#pragma once

#include "protocol/connection.hpp"
#include "rank/client/spin_detector.hpp"
#include "rank/client/turns.hpp"
#include "rank/client/window_watch.hpp"

namespace tutti::client {

// Follows a thread's loop that only polls, sleeps or reads the clock. Each round takes its full simulated time, but few
// of them need the engine, and a loop that does nothing else is fast-forwarded. See "Polling" in docs/running.md.
class Poller {
 public:
  Poller(protocol::Connection& connection, Turns& turns, WindowWatch& windows, bool measures_computation)
      : connection_(connection),
        client_(connection.client()),
        turns_(turns),
        windows_(windows),
        measures_computation_(measures_computation) {}

  // For each call: whether no other thread can run until it returns.
  void set_alone(bool is_alone) {
    if (std::exchange(is_alone_, is_alone) != is_alone) loop_.period = 0;
  }
  bool is_alone() const { return is_alone_; }

  // The thread has done something else.
  void reset() {
    if (loop_.rounds > 0) loop_ = {};
  }
  void note_work(Seconds work) { loop_.work += work; }
  bool has_polled() const { return loop_.has_polled; }

  // Each is one round, whose time has been spent.
  void poll(protocol::Transfers transfers);
  void sleep();
  // Returns true, once, if the loop may never end because the clock all but stands still.
  bool read_clock();
  // For a loop that is known to spin, and makes no call. It does nothing once the loop has lasted for `limit`.
  void spin(Seconds limit);

 private:
  void count_round();
  bool is_spinning();
  void ask_engine(protocol::Until until, protocol::Transfers transfers);
  void await_news(protocol::Transfers transfers);
  void skip_to_next_look(protocol::Transfers transfers);
  void make_way(protocol::Transfers transfers);
  Seconds elapsed() const { return client_.clock() - loop_.began; }
  // Whether the program does next to nothing between the rounds.
  bool is_tight() const { return loop_.work < 1e-6 * static_cast<double>(loop_.rounds); }

  protocol::Connection& connection_;
  protocol::Client& client_;
  Turns& turns_;
  WindowWatch& windows_;
  bool measures_computation_;
  bool is_alone_ = true;
  SpinDetector detector_;
  struct {
    std::int64_t rounds = 0;
    std::int64_t last_clock_round = 0;
    std::uint32_t unreported_polls = 0;
    Seconds began = 0;
    Seconds work = 0;
    Seconds next_look = 0;  // until then a poll fails without asking the engine
    Seconds period = 0;     // once it is known to spin
    time_t real_start = 0;
    bool has_polled = false;
    bool reads_clock = false;
  } loop_;
};

}  // namespace tutti::client
