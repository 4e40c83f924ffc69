// The calls by which launches are seen to finish.
#pragma once
#include <absl/functional/function_ref.h>
#include <cuda.h>

namespace mycudart::layers::tracker {

// Makes a call that, if it succeeds, has waited for all that was in the stream.
CUresult WaitForStream(absl::FunctionRef<CUresult()> call, CUstream stream);

}  // namespace mycudart::layers::tracker
