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
// persistent. It is done when all its transfers are.
class Request : public Object {
 public:
  Communicator& communicator() const { return *communicator_; }
  bool persistent() const { return persistent_; }
  // From start() until finish().
  bool active() const { return active_; }
  bool done() const { return pending_transfer() == nullptr; }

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
  // Keeps an active request alive until it is done, though the program has let go of it.
  void abandon();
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

  bool collective() const { return collective_; }

  std::vector<client::Transfer*> transfers_;

 private:
  client::Transfer* pending_transfer() const;
  void stop_counting();

  Ref<Communicator> communicator_;
  Ref<Communicator> duplicate_;         // a persistent collective's own, as ranks may start several in different orders
  const char* counted_call_ = nullptr;  // that started it, while the program has yet to complete it
  bool collective_ = false;
  bool persistent_ = false;
  bool active_ = false;
};

}  // namespace tutti::rank
