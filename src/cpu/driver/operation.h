// One thing that a stream can do, checked and ready to start. A graph's node is one too, so each
// kind is written once for both. All of this is only for use inside Call.
#pragma once
#include <span>

#include "cpu/driver/stream.h"

namespace mycudart::standin {

// All zeros but its type.
struct NodeParameters : CUgraphNodeParams {
  explicit NodeParameters(CUgraphNodeType kind = CU_GRAPH_NODE_TYPE_EMPTY) : CUgraphNodeParams{} {
    type = kind;
  }
  explicit NodeParameters(const CUgraphNodeParams& given) : CUgraphNodeParams(given) {}
};

struct Operation {
  NodeParameters parameters;
  std::function<void(Stream&)> start;  // Submits it. It may be empty.
  std::shared_ptr<void> owned;         // What `parameters` points to.
};

// Checks `operation.parameters`, and fills in the rest.
CUresult Prepare(Operation& operation, CUcontext context);

// The parts of that.
CUresult PrepareKernel(Operation& operation, CUcontext context,
                       std::span<const CUlaunchAttribute> attributes = {});
CUresult PrepareCopy(Operation& operation);
CUresult PrepareSet(Operation& operation);
CUresult PrepareAllocation(Operation& operation);
CUresult PrepareFree(Operation& operation);
CUresult PrepareChildGraph(Operation& operation);

}  // namespace mycudart::standin
