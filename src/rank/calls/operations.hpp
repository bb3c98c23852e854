#pragma once

#include <limits>

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

// The program's reduction function, which takes its count as a `Length`.
template <class Length>
struct UserFunction {
  using Function = void(void* left, void* right, Length* count, MPI_Datatype* type);

  void operator()(Address left, Address right, Count count, Datatype& type) const {
    for (Count done = 0; done < count;) {
      auto length = static_cast<Length>(std::min<Count>(count - done, std::numeric_limits<Length>::max()));
      MPI_Datatype handle = handle_of(type);
      const Bytes offset = done * type.extent();
      done += length;
      const threads::Unlocked unlocked;
      if (proxy) {
        proxy(bytes_at(left + offset), bytes_at(right + offset), length, handle, function);
      } else {
        function(bytes_at(left + offset), bytes_at(right + offset), &length, &handle);
      }
    }
  }

  Function* function;
  void (*proxy)(void* left, void* right, Length count, MPI_Datatype type, Function*) = nullptr;  // for another language
};

namespace local {

template <class Length>
inline void Op_create(void (*function)(void*, void*, Length*, MPI_Datatype*), int commutative,
                      Handles<Operation> result) {
  if (!function) fail(Fault::argument, "the function is a null pointer");
  result.set(make<Operation>(UserFunction<Length>{function}, commutative != 0));
}

inline void Op_free(Handles<Operation> operation) {
  if (operation[0].predefined) fail(Fault::operation, "{} is predefined, and cannot be freed", operation[0].name);
  operation.free();
}

inline void Op_commutative(const Operation& operation, int& commutative) { commutative = operation.commutative; }

inline void Reduce_local(const void* left, void* right, Count count, Datatype* type, Operation& operation) {
  if (left == MPI_IN_PLACE || right == MPI_IN_PLACE) fail(Fault::buffer, "MPI_IN_PLACE is not allowed here");
  reduce_locally({left, count, type}, {right, count, type}, operation);
}

}  // namespace local
}  // namespace tutti::rank
