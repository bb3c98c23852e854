#pragma once

#include <string>
#include <vector>

#include "collective/shape.hpp"

// The model's advice on what to race. It is a module of its own, which a job loads only when its first race begins.
namespace tutti::native {

inline constexpr const char* short_list_module = "libtutti_short_list.so";

// Between two nodes. Zero if the call has only one.
struct LinkFigures {
  Seconds latency = 0;
  BytesPerSecond bandwidth = 0;
};

struct ShortListRequest {
  Shape shape;
  Bytes bytes = 0;  // the vector, or the mean block
  LinkFigures link;
  std::size_t most = 0;
};

// SPECs, as text because the module has a catalogue of its own.
extern "C" [[gnu::visibility("default")]] void tutti_short_list(const ShortListRequest& request,
                                                                std::vector<std::string>& specs);

}  // namespace tutti::native
