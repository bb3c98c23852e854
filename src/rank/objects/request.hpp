#pragma once

#include "rank/objects/communicator.hpp"

namespace tutti::rank {

struct Status {
  Rank source = any_process;
  int tag = client::any_tag;
  Bytes bytes = 0;
  bool cancelled = false;
};

// A communication, described once and then started in whichever form the program called: blocking, non-blocking or
// persistent. It is done when all its transfers are, unless it is held.
class Request : public Object {
 public:
  Communicator& communicator() const { return *communicator_; }
  bool persistent() const { return persistent_; }
  // From start() until finish().
  bool active() const { return active_; }
  bool done() const { return !is_held_ && pending_transfer() == nullptr; }

  void make_persistent();
  void start(bool blocking = false);
  virtual void cancel() = 0;
  // Once it is done.
  virtual Status status() const { return {}; }
  [[nodiscard]] std::optional<Error> finish();
  // Until it is done.
  void wait();
  // The blocking form, for the library's own use.
  void run();
  // The program has freed its handle.
  virtual void let_go() {
    if (!done()) abandon();
  }
  // Until those on the communicator that the program has freed are done.
  static void await_abandoned(const Communicator& communicator);
  // At MPI_Finalize.
  static void warn_of_uncompleted();

  enum class Quorum : std::uint8_t { any, all };
  enum class Patience : std::uint8_t { poll, block };
  // Says whether the quorum of these active requests is done.
  static bool await(std::span<Request* const> requests, Quorum quorum, Patience patience);

 protected:
  void open(Communicator& communicator, bool collective);
  void close();
  // Fills `transfers_` and posts them.
  virtual void post(client::Context context, bool blocking) = 0;
  virtual std::optional<Error> conclude() { return std::nullopt; }

  // Does what it can to end the hold.
  virtual void progress() {}
  // Keeps an active request alive until it is done.
  void abandon();

  bool collective() const { return collective_; }

  std::vector<client::Transfer*> transfers_;
  bool is_held_ = false;  // it waits for the program, or has transfers that it cannot post yet

 private:
  client::Transfer* pending_transfer() const;
  static void release_abandoned();
  void stop_counting();

  Ref<Communicator> communicator_;
  Ref<Communicator> duplicate_;         // a persistent collective's own, as ranks may start several in different orders
  const char* counted_call_ = nullptr;  // that started it, while the program has yet to complete it
  bool collective_ = false;
  bool persistent_ = false;
  bool active_ = false;
};

}  // namespace tutti::rank
