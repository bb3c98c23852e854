#include "rank/objects/collectives.hpp"

namespace tutti::rank {
namespace {

// Programs for Open MPI rely on it, since that library does not object.
[[gnu::constructor]] void allow_what_open_mpi_allows() { allows_harmless_aliasing = true; }

}  // namespace
}  // namespace tutti::rank
