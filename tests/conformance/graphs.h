// What the tests of graphs and of capture share.
#pragma once
#include "conformance/conformance.h"

namespace mycudart::test {

struct Graph : Owned<cudaGraph_t, cudaGraphDestroy> {
  Graph() { EXPECT_OK(cudaGraphCreate(&*this, 0)); }

  // What `work` puts on the stream.
  Graph(cudaStream_t stream, const std::function<void()>& work) {
    EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    EXPECT_OK(cudaStreamEndCapture(stream, &*this));
  }

  std::vector<cudaGraphNode_t> Nodes() const {
    size_t count = 0;
    EXPECT_OK(cudaGraphGetNodes(*this, nullptr, &count));
    std::vector<cudaGraphNode_t> nodes(count);
    EXPECT_OK(cudaGraphGetNodes(*this, nodes.data(), &count));
    return nodes;
  }
};

struct Exec : Owned<cudaGraphExec_t, cudaGraphExecDestroy> {
  explicit Exec(cudaGraph_t graph) { EXPECT_OK(cudaGraphInstantiateWithFlags(&*this, graph, 0)); }
  void Run() const {
    EXPECT_OK(cudaGraphLaunch(*this, nullptr));
    EXPECT_OK(cudaDeviceSynchronize());
  }
};

// The parameters of a node that adds `amount` to `*value`.
struct AddCall {
  AddCall(int* to, int how_much) : value(to), amount(how_much) {}
  AddCall(const AddCall&) = delete;
  AddCall& operator=(const AddCall&) = delete;

  int* value;
  int amount;
  void* arguments[2] = {static_cast<void*>(&value), &amount};
  cudaKernelNodeParams node{const_cast<void*>(Func(Add)), 1, 1, 0, arguments, nullptr};
};

}  // namespace mycudart::test
