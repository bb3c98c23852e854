#pragma once

namespace tutti::rank {
namespace anytime {

// A buffer cannot be on a GPU.
inline int Query_cuda_support() { return false; }
inline constexpr auto& Query_rocm_support = Query_cuda_support;

}  // namespace anytime
}  // namespace tutti::rank
