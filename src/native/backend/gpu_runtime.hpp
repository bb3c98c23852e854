#pragma once

namespace tutti::native {

// Whether this process has by now loaded a GPU runtime, so that a buffer may be in device memory. Once true, it stays
// true. It is cheap enough to ask in every call.
bool has_gpu_runtime();

}  // namespace tutti::native
