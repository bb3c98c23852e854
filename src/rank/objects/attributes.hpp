#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>

#include "rank/objects/object.hpp"

namespace tutti::rank {

// C stores pointers and Fortran integers, and each may read what the other stored.
struct AttributeValue {
  std::intptr_t word;
  bool integer = false;
};

struct Keyval : Object {
  enum class OwnerKind : std::uint8_t { communicator, datatype, window };

  explicit Keyval(OwnerKind owner_kind) : owner_kind(owner_kind) {}

  // The program's callbacks, which throw if they fail. `copy` gives nothing if the attribute is not inherited.
  virtual std::optional<AttributeValue> copy(Object& owner, AttributeValue& value) const = 0;
  virtual void erase(Object& owner, AttributeValue& value) const = 0;

  OwnerKind owner_kind;
};

// An object that the program can name and cache values on.
class Attributed : public Object {
 public:
  AttributeValue* attribute(const Keyval& key);
  void set_attribute(Keyval& key, AttributeValue value);
  void erase_attribute(const Keyval& key);
  // Last set, first erased.
  void erase_attributes();
  void inherit_attributes(Attributed& original);

  std::string name;

 private:
  struct Attribute {
    Ref<Keyval> key;
    AttributeValue value;
  };

  // A list, since the program may hold the address of a value, and callbacks may change other attributes.
  std::list<Attribute> attributes_;
};

}  // namespace tutti::rank
