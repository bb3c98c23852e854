#include <array>

#include "rank/abi/mpich/predefined_types.hpp"
#include "rank/clock/clock.hpp"

namespace tutti::rank {
namespace {

// A null handle has the kind of its object in bits 26 to 29, and so do the handles that this library makes.
// MPICH's predefined handles never have both top bits set.
constexpr int made_bits = static_cast<int>(0xc000'0000);
constexpr int kind_mask = 0x3c00'0000;
constexpr int index_mask = 0x03ff'ffff;

constinit std::vector<Object*> handle_table;
constinit std::vector<int> free_indices;

// Messages share their null handle with requests, so those that are made get a kind that is free.
int kind_bits(const HandleKind& kind) { return &kind == &kind_of<Message> ? 0x3000'0000 : static_cast<int>(kind.null); }

template <class T>
T* with_handle(T* object, int handle) {
  object->handle = handle;
  return object;
}

// The object behind a predefined handle, made when it is first used.
template <class T, class... Arguments>
T* once(T*& cache, int handle, Arguments... arguments) {
  if (!cache) cache = with_handle(make_predefined(make<T>(arguments...)), handle);
  return cache;
}

Operation* predefined_operation(int handle) {
  struct Entry {
    int handle;
    Operator op;
    const char* name;
  };
  static constexpr auto entries = std::to_array<Entry>({
      {MPI_SUM, Operator::sum, "MPI_SUM"},
      {MPI_MAX, Operator::max, "MPI_MAX"},
      {MPI_MIN, Operator::min, "MPI_MIN"},
      {MPI_PROD, Operator::product, "MPI_PROD"},
      {MPI_LAND, Operator::logical_and, "MPI_LAND"},
      {MPI_LOR, Operator::logical_or, "MPI_LOR"},
      {MPI_LXOR, Operator::logical_xor, "MPI_LXOR"},
      {MPI_BAND, Operator::bitwise_and, "MPI_BAND"},
      {MPI_BOR, Operator::bitwise_or, "MPI_BOR"},
      {MPI_BXOR, Operator::bitwise_xor, "MPI_BXOR"},
      {MPI_MAXLOC, Operator::max_location, "MPI_MAXLOC"},
      {MPI_MINLOC, Operator::min_location, "MPI_MINLOC"},
      {MPI_REPLACE, Operator::user, "MPI_REPLACE"},
      {MPI_NO_OP, Operator::user, "MPI_NO_OP"},
  });
  static constinit std::array<Operation*, entries.size()> cache{};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].handle == handle) return once(cache[i], handle, entries[i].op, entries[i].name);
  }
  return nullptr;
}

Object* predefined_object(int handle) {
  static constinit Group* empty_group = nullptr;
  static constinit Info* environment = nullptr;
  static constinit Message* no_message = nullptr;
  static constinit std::array<ErrorHandler*, 4> handlers{};
  switch (handle) {
    case MPI_COMM_WORLD:
      return world_model_state() == InitState::running ? with_handle(&Communicator::world(), handle) : nullptr;
    case MPI_COMM_SELF:
      return world_model_state() == InitState::running ? with_handle(&Communicator::self(), handle) : nullptr;
    case MPI_GROUP_EMPTY:
      return once(empty_group, handle, 0, 0);
    case MPI_INFO_ENV:
      return once(environment, handle);
    case MPI_MESSAGE_NO_PROC:
      return once(no_message, handle, nullptr, protocol::OperationId{});
    case MPI_ERRORS_ARE_FATAL:
    case MPI_ERRORS_ABORT:
      return once(handlers[handle & 3], handle, true);
    case MPI_ERRORS_RETURN:
    case MPIR_ERRORS_THROW_EXCEPTIONS:  // the C++ wrappers throw when an error is returned to them
      return once(handlers[handle & 3], handle, false);
    default:
      if ((handle & kind_mask) == MPI_DATATYPE_NULL) return predefined_type(handle);
      return predefined_operation(handle);
  }
}

}  // namespace

Object* find_object(HandleBits bits, const HandleKind& kind) {
  const auto handle = static_cast<int>(bits);
  if ((handle & made_bits) != made_bits) {
    // Requests and messages share their null handle, but only a message is predefined.
    const bool possible = (handle & kind_mask) == kind.null && handle != kind.null && &kind != &kind_of<Request>;
    return possible ? predefined_object(handle) : nullptr;
  }
  const auto index = to_size(handle & index_mask);
  if ((handle & kind_mask) != kind_bits(kind) || index >= handle_table.size()) return nullptr;
  Object* object = handle_table[index];
  return object && object->handle == handle ? object : nullptr;
}

void assign_handle(Object& object, const HandleKind& kind) {
  if (free_indices.empty()) {
    if (handle_table.size() > index_mask) fail(Fault::no_memory, "more than {} MPI objects exist at once", index_mask);
    free_indices.push_back(static_cast<int>(handle_table.size()));
    handle_table.push_back(nullptr);
  }
  const int index = free_indices.back();
  free_indices.pop_back();
  handle_table[to_size(index)] = &object;
  object.handle = made_bits | kind_bits(kind) | index;
}

void Object::forget_handle() {
  const int index = static_cast<int>(std::exchange(handle, 0) & index_mask);
  handle_table[to_size(index)] = nullptr;
  free_indices.push_back(index);
}

}  // namespace tutti::rank
