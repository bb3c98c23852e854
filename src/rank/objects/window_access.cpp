#include "rank/objects/window_access.hpp"

namespace tutti::rank {
namespace {

// The one predefined type that all of a type's data is made of, or null.
Datatype* element_type(Datatype& type) {
  if (type.scalar || type.pieces().empty()) return &type;
  Datatype* element = nullptr;
  const Datatype* previous = nullptr;
  for (const Datatype::Piece& piece : type.pieces()) {
    if (std::exchange(previous, piece.type.get()) == piece.type.get()) continue;
    Datatype* const own = element_type(*piece.type);
    if (!own || (element && own->scalar != element->scalar)) return nullptr;
    element = own;
  }
  return element;
}

// In the order in which they are packed.
std::vector<protocol::Run> runs_of(const Datatype& type, Count count) {
  std::vector<protocol::Run> runs;
  runs.reserve(to_size(type.runs(count)));
  Bytes origin = 0;
  const std::function<void(Bytes, Bytes)> add = [&](Bytes offset, Bytes length) {
    if (!runs.empty() && runs.back().offset + runs.back().length == origin + offset) {
      runs.back().length += length;
    } else {
      runs.push_back({origin + offset, length});
    }
  };
  for (Count element = 0; element < count; ++element, origin += type.extent()) type.visit_runs(add);
  return runs;
}

class AccessRequest final : public Request {
 public:
  AccessRequest(Ref<WindowAccess> access, Communicator& communicator, ErrorContext& window)
      : access_(std::move(access)), window_(&window) {
    open(communicator, false);
  }

  void cancel() override {}

 private:
  void post(client::Context /*context*/, bool /*blocking*/) override {
    if (access_ && !access_->is_local_at_once()) transfers_.push_back(access_.get());
  }

  std::optional<Error> conclude() override {
    std::optional<Error> error = transfers_.empty() ? std::nullopt : access_->finish();
    if (error) error->context = window_;
    return error;
  }

  Ref<WindowAccess> access_;
  Ref<ErrorContext> window_;
};

}  // namespace

WindowAccess::WindowAccess(const AccessArguments& arguments, const std::optional<WindowMemory::Part>& part)
    : target_(arguments.target) {
  constexpr Address anywhere = 1;
  const Bytes room = Buffer(anywhere, arguments.count, arguments.type).bytes;
  if (arguments.origin) origin_.append(*arguments.origin);
  if (arguments.result) result_.append(*arguments.result);
  fields_.update = arguments.update;
  fields_.fetches = arguments.result.has_value();
  fields_.bytes = room;
  if (origin_.bytes() > room && arguments.update != protocol::Update::compare_and_swap)
    fail(Fault::type, "the origin has {} bytes, but the target's count and datatype hold {}", origin_.bytes(), room);
  if (fields_.fetches && result_.bytes() < room)
    fail(Fault::type, "the target's count and datatype have {} bytes, but the buffer holds {}", room, result_.bytes());
  if (room == 0) return;
  if (arguments.update == protocol::Update::reduce) describe_reduction(arguments);
  lay_out(arguments, part);
}

void WindowAccess::describe_reduction(const AccessArguments& arguments) {
  Datatype* const element = element_type(*arguments.type);
  if (!element) fail(Fault::type, "the target's datatype must be made of a single predefined type");
  protocol::CollectiveFields reduction{};
  Reduction(*arguments.operation, element).describe(reduction);
  fields_.op = reduction.op;
  fields_.scalar = reduction.scalar;
  if (origin_.bytes() == 0) return;
  const Datatype* const given = element_type(*arguments.origin->type);
  if (!given || given->scalar != element->scalar)
    client::warn(fmt::format("{} got datatypes of different predefined types for the origin and the target", call_));
}

void WindowAccess::lay_out(const AccessArguments& arguments, const std::optional<WindowMemory::Part>& part) {
  const Datatype& type = *arguments.type;
  fields_.offset = arguments.displacement;
  if (part) {
    non_negative(arguments.displacement, "target's displacement", Fault::displacement);
    fields_.offset = checked_product(arguments.displacement, part->unit);
    const Bytes to_last = checked_product(arguments.count - 1, type.extent());
    const Bytes start = checked_sum(fields_.offset, type.true_lower_bound());
    const Bytes first = checked_sum(start, std::min<Bytes>(to_last, 0));
    const Bytes end = checked_sum(checked_sum(start, type.true_extent()), std::max<Bytes>(to_last, 0));
    if (first < 0 || end > part->size) {
      fail(Fault::window_range,
           "the access is to bytes {} to {} of rank {}, whose window has {} (displacement {}, in units of {})", first,
           end - 1, target_, part->size, arguments.displacement, part->unit);
    }
  }
  if (type.dense(arguments.count)) {
    fields_.offset = checked_sum(fields_.offset, type.true_lower_bound());
  } else {
    layout_ = runs_of(type, arguments.count);
  }
  fields_.runs = std::max<Count>(1, std::ssize(layout_));
}

void WindowAccess::post(const Communicator& communicator) {
  fields_.target = protocol::process_of(communicator.group().world_rank(target_));
  if (!layout_.empty()) {
    client::change_window(communicator.context(), {protocol::WindowFields::Action::layout},
                          std::as_bytes(std::span(layout_)));
  }
  if (origin_.runs() > 1) client::pay_for_packing(origin_.runs(), origin_.bytes());
  is_local_at_once_ = !fields_.fetches && client::is_sent_at_once(origin_.bytes());
  fields_.discards = result_.is_folded();
  client::post_access(*this, communicator.context(), fields_, origin_.packed(), result_.landing());
  layout_ = {};
  origin_ = {};
}

void WindowAccess::on_done() { result_.deliver(result.bytes); }

std::optional<Error> WindowAccess::finish() {
  if (std::exchange(is_finished_, true)) return std::nullopt;
  client::collect(*this);
  if (result_.runs() > 1) client::pay_for_packing(result_.runs(), result.bytes);
  if (result.ending == protocol::Ending::done) return std::nullopt;
  return Error{Fault::window_range,
               fmt::format("{} of {} bytes at {:#x} went to memory that rank {} has not attached, or has freed", call_,
                           fields_.bytes, fields_.offset, target_)};
}

Ref<Request> request_for(Ref<WindowAccess> access, Communicator& communicator, ErrorContext& window) {
  return make<AccessRequest>(std::move(access), communicator, window);
}

}  // namespace tutti::rank
