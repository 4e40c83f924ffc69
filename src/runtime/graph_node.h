// The parameters of graph nodes, in the runtime's terms and in the driver's. Unless it names a
// context, a node runs in the one that is current when it is described, so these are to be called
// after EnsureContext.
#pragma once
#include "convert/graph_node.h"

namespace mycudart {

Status ToDriver(const cudaKernelNodeParams* node, CUDA_KERNEL_NODE_PARAMS* result);

// Fails for a kernel that no fat binary registered, since that has no stub to give back.
Status FromDriver(const CUDA_KERNEL_NODE_PARAMS& node, cudaKernelNodeParams* result);

// For a node of any type.
Status ToDriver(const cudaGraphNodeParams* node, CUgraphNodeParams* result);
Status FromDriver(const CUgraphNodeParams& node, cudaGraphNodeParams* result);  // From CUDA 13.2.

}  // namespace mycudart
