#include "image/kernel_info.h"

namespace mycudart::image {

std::vector<KernelInfo> ReadKernels(Kind kind, Bytes image) {
  if (kind == Kind::kCubin) return ReadCubinKernels(image);
  if (kind == Kind::kPtx) return ReadPtxKernels(image);
  throw Malformed("only cubins and PTX list their kernels");
}

}  // namespace mycudart::image
