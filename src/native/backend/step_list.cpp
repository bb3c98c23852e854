#include "native/backend/step_list.hpp"

#include <algorithm>

namespace tutti::native {
namespace {

constexpr std::size_t most_listed_steps = 48;
constexpr Bytes largest_listed_call = 8 * KiB;

class StepRecorder final : public Executor {
 public:
  using Action = StepList::Action;

  void post_send(Rank to, Slice data, Batch& batch) override { note({Action::send, number_of(batch), to, data}); }
  void post_receive(Rank from, Slice into, Batch& batch) override {
    note({Action::receive, number_of(batch), from, into});
  }
  // Gives up by suspending for good.
  bool suspend_for(Batch& batch, std::coroutine_handle<> /*waiter*/) override {
    note({Action::wait, number_of(batch)});
    return too_long;
  }
  void copy(Slice from, Slice to) override { note({Action::copy, 0, 0, from, {}, to}); }
  void reduce(Slice left, Slice right, Slice into) override { note({Action::reduce, 0, 0, left, right, into}); }
  Buffer allocate(Count count) override {
    note({Action::allocate, 0, 0, {.count = count}});
    return Buffer{next_buffer_++};
  }

  StepList list;
  bool too_long = false;

 private:
  void note(const StepList::Step& step) {
    too_long |= list.steps.size() == most_listed_steps || batches_.size() > StepList::most_batches;
    if (!too_long) list.steps.push_back(step);
  }

  std::uint8_t number_of(const Batch& batch) {
    if (!too_long && std::ranges::count(batches_, &batch) == 0) batches_.push_back(&batch);
    return static_cast<std::uint8_t>(std::ranges::find(batches_, &batch) - batches_.begin());
  }

  std::vector<const Batch*> batches_{&immediate};
  std::int32_t next_buffer_ = static_cast<std::int32_t>(Buffer::first_scratch);
};

}  // namespace

StepList StepList::of(const Plan& plan, const Arguments& arguments) {
  if (plan.shape().bytes() > largest_listed_call) return {};
  StepRecorder recorder;
  plan.start(recorder, arguments).begin();
  return recorder.too_long ? StepList() : std::move(recorder.list);
}

}  // namespace tutti::native
