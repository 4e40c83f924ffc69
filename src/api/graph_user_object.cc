// Graph management: objects that live as long as the graphs that refer to them.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaUserObjectNoDestructorSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) &&
              Same(cudaGraphUserObjectMove, CU_GRAPH_USER_OBJECT_MOVE));

MYCUDART_EXPORT cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer,
                                                 cudaHostFn_t destroy, unsigned count,
                                                 unsigned flags) {
  return Entry(Args(object, pointer, destroy, count, flags),
               [=] { return driver::cuUserObjectCreate(object, pointer, destroy, count, flags); });
}

MYCUDART_EXPORT cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
  return Entry(Args(object, count), [=] { return driver::cuUserObjectRetain(object, count); });
}

MYCUDART_EXPORT cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  return Entry(Args(object, count), [=] { return driver::cuUserObjectRelease(object, count); });
}

MYCUDART_EXPORT cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                                      unsigned count, unsigned flags) {
  return Entry(Args(graph, object, count, flags),
               [=] { return driver::cuGraphRetainUserObject(graph, object, count, flags); });
}

MYCUDART_EXPORT cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                                       unsigned count) {
  return Entry(Args(graph, object, count),
               [=] { return driver::cuGraphReleaseUserObject(graph, object, count); });
}
