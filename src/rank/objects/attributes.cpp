#include "rank/objects/attributes.hpp"

namespace tutti::rank {

AttributeValue* Attributed::attribute(const Keyval& key) {
  for (Attribute& attribute : attributes_) {
    if (attribute.key.get() == &key) return &attribute.value;
  }
  return nullptr;
}

void Attributed::set_attribute(Keyval& key, AttributeValue value) {
  Ref<Keyval> kept = &key;
  erase_attribute(key);
  attributes_.push_back({std::move(kept), value});
}

void Attributed::erase_attribute(const Keyval& key) {
  AttributeValue* value = attribute(key);
  if (!value) return;
  key.erase(*this, *value);
  attributes_.remove_if([value](const Attribute& attribute) { return &attribute.value == value; });
}

void Attributed::erase_attributes() {
  while (!attributes_.empty()) erase_attribute(*attributes_.back().key);
}

void Attributed::inherit_attributes(Attributed& original) {
  for (Attribute& attribute : original.attributes_) {
    if (const auto value = attribute.key->copy(original, attribute.value))
      attributes_.push_back({attribute.key, *value});
  }
}

}  // namespace tutti::rank
