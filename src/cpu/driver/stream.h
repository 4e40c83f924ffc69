// Streams and events. All of this is only for use inside Call.
#pragma once
#include <pthread.h>

#include "cpu/driver/machine.h"

namespace mycudart::standin {

struct Graph;
struct Stream;

struct Capture {
  Graph* graph = nullptr;  // Null once it has ended.
  const Stream* origin = nullptr;
  bool owns_graph = true;
  bool is_invalid = false;
  CUstreamCaptureMode mode{};
  pthread_t thread = pthread_self();
  unsigned long long id = ++State().last_id;
};

// The nodes of a capture that come before some point.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> nodes;
};

struct Stream : Object {
  Stream();
  ~Stream() override;
  bool IsBlocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }

  bool is_legacy = false;
  unsigned flags = 0;
  unsigned long long id = ++State().last_id;
  std::map<CUstreamAttrID, CUstreamAttrValue> attributes;
  Marker last;  // Of its last task, or null.
  std::shared_ptr<TaskQueue> queue = std::make_shared<TaskQueue>();
  std::deque<Marker> backlog;  // The ends of the calls whose work is not known to be done.
  CapturePoint capturing;
  std::vector<CUgraphEdgeData> plain_edges;  // What cuStreamGetCaptureInfo points to.
};

struct Event : Object {
  unsigned flags = 0;
  Marker recorded;
  CapturePoint captured;
};

// The default streams included.
const std::vector<Stream*>& AllStreams();
void ForgetDefaultStreams(CUcontext context);

// What the handle stands for in the call that is in progress, which may be a per-thread twin.
CUstream MeantStream(CUstream handle);

CUresult CallOnStream(CUstream stream, absl::FunctionRef<CUresult(Stream&)> body,
                      const char* name = __builtin_FUNCTION());

// Has the work done after all that is in the stream, and after `also`.
enum class Caller : bool { kGoesOn, kWaits };
void Submit(Stream& stream, Work work, Caller caller = Caller::kGoesOn,
            const Marker& also = nullptr);
void SubmitTask(Stream& stream, Task task, Caller caller);

// What its next task would have to wait for.
std::vector<Marker> PendingBefore(const Stream& stream);

void RecordEvent(Event& event, Stream& stream);

// Has the call wait for all that the context has been given so far.
void AwaitContext(CUcontext context);

// Holds `thing` until all of that is done, without making the call wait.
void KeepUntilDone(std::shared_ptr<void> thing, CUcontext context);

// Has the call wait for the markers, print what kernels have printed, and return any fault.
void Await(std::vector<Marker> markers, CUcontext context);

}  // namespace mycudart::standin
