// NVIDIA's runtime exports these, but no header declares them and nvcc emits no call to them. They
// exist so that whatever links to them still loads.
#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t __cudaRegisterHostVar() { return RefuseUndocumented(); }

MYCUDART_EXPORT cudaError_t __cudaRegisterUnifiedTable() { return RefuseUndocumented(); }
