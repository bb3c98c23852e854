#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <utility>
#include <vector>

// The classes in this folder are MPI's objects. They never see mpi.h, and so belong to no ABI.
namespace tutti::rank {

// A handle of any ABI, as an integer.
using HandleBits = std::intptr_t;

// Counts its references. The program's handles are references too, so an object outlives its MPI_*_free while in use.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  void retain() { ++references_; }
  void release() {
    if (--references_ > 0) return;
    if (handle != 0) forget_handle();
    dispose();
  }

  // The ABI layer's own.
  HandleBits handle = 0;
  std::int32_t holders = 0;  // how often the program has yet to free the handle
  bool predefined = false;

 protected:
  virtual void dispose() { delete this; }

 private:
  void forget_handle();  // defined by the ABI layer

  std::int32_t references_ = 0;
};

inline void intrusive_ptr_add_ref(Object* object) { object->retain(); }
inline void intrusive_ptr_release(Object* object) { object->release(); }

template <class T>
using Ref = boost::intrusive_ptr<T>;

template <class T, class... Arguments>
Ref<T> make(Arguments&&... arguments) {
  return new T(std::forward<Arguments>(arguments)...);
}

// Makes an object last as long as the process.
template <class T>
T* make_predefined(const Ref<T>& object) {
  object->retain();
  object->predefined = true;
  return object.get();
}

// A list that keeps its capacity from one call to the next. It is taken out of the store, since other threads and
// callbacks may call meanwhile.
template <class T>
class SpareList : public std::vector<T> {
 public:
  SpareList() { this->swap(spare_); }
  SpareList(const SpareList&) = delete;
  SpareList& operator=(const SpareList&) = delete;
  ~SpareList() {
    this->clear();
    this->swap(spare_);
  }

 private:
  static inline constinit std::vector<T> spare_;
};

// Spare objects, kept with the capacity of their members so that a steady run of calls allocates nothing.
template <class T>
class Pool {
 public:
  static Ref<T> take() {
    if (spare_.empty()) return make<T>();
    T* object = spare_.back();
    spare_.pop_back();
    return object;
  }
  static void give(T* object) { spare_.push_back(object); }

 private:
  static inline constinit std::vector<T*> spare_;
};

}  // namespace tutti::rank
