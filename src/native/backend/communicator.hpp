#pragma once

#include <span>
#include <unordered_map>

#include "native/backend/channel.hpp"
#include "native/backend/tally.hpp"

namespace tutti::native {

// What `tutti exec` keeps for one of the program's communicators. It needs no lock: MPI lets only one thread at a time
// make a collective call on a communicator.
class Communicator {
 public:
  // How calls of one shape are run and counted.
  struct Choice {
    std::unique_ptr<Routine> routine;  // null for the library
    Tally* tally = nullptr;
  };

  // Without a selector everything goes to the library.
  Communicator(MPI_Comm comm, std::span<const std::int32_t> host_of_rank, const Selector* selector);
  ~Communicator();

  // `call` gives the UserCall.
  int run(const auto& call, const auto& library) {
    // The library may build its own functions from public collectives.
    if (busy_) return library();
    busy_ = true;
    const Recent& recent = recent_[index_of(call().collective)];
    int code = recent.reusable && recent.signature == signature_of(call()) ? MPI_SUCCESS : choose(call());
    if (const Choice* choice = recent.choice) {
      code = choice->tally->count(recent.bytes,
                                  [&] { return choice->routine ? run_routine(*choice->routine, call()) : library(); });
    } else if (code == MPI_SUCCESS) {
      code = library();
    }
    busy_ = false;
    return code;
  }

  const Tallies& tallies() const { return tallies_; }

 private:
  // Equal signatures mean equal shapes, if the handles are predefined and there is a single count.
  struct Signature {
    Count count = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;
    bool in_place = false;
    bool root_exists = false;
    bool single_count = false;
    bool operator==(const Signature&) const = default;
  };
  // The last call of a collective.
  struct Recent {
    Signature signature;
    bool reusable = false;
    const Choice* choice = nullptr;  // null if the arguments are invalid
    Bytes bytes = 0;
  };
  struct HashShape {
    std::size_t operator()(const Shape& shape) const {
      return to_size(shape.count) * all_collectives.size() + index_of(shape.collective);
    }
  };

  Signature signature_of(const UserCall& call) const {
    const UserBuffer& buffer = call.sizing_buffer(rank_);
    return {
        buffer.count,  buffer.type, call.op, call.in_place(rank_), call.root >= 0 && call.root < nodes_.layout().size(),
        !buffer.counts};
  }

  // These return an MPI error code, having called the communicator's error handler.
  [[gnu::noinline]] int choose(const UserCall& call) noexcept;
  [[gnu::noinline]] int run_routine(Routine& routine, const UserCall& call) noexcept;
  template <typename Work>
  int reporting_errors(Work work) noexcept;

  const Choice& choice_for(Shape shape, Bytes bytes);
  bool open_channel();

  MPI_Comm comm_;
  Rank rank_;
  bool busy_ = false;
  NodeTable nodes_;
  const Selector* selector_;
  std::array<Recent, all_collectives.size()> recent_;
  Datatypes datatypes_;
  std::unordered_map<Shape, Choice, HashShape> choices_;
  Tallies tallies_;
  std::optional<Channel> channel_;
  bool channel_refused_ = false;
};

}  // namespace tutti::native
