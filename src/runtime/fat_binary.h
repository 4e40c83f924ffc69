// A registered fat binary, and what has been loaded from it.
//
// It is loaded as a module, into a device's primary context, for as long as that will do. It
// becomes a library, which the driver loads into every context that needs it, when something has
// to span contexts: its variables, a kernel's handle or attributes, or a launch elsewhere.
// docs/architecture.md has the reasons.
#pragma once
#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <optional>

#include "base/lazy_array.h"
#include "base/mutex.h"
#include "driver/jit_options.h"
#include "driver/load_failure.h"
#include "image/unpacked.h"
#include "runtime/chooser.h"

namespace mycudart {

class FatBinary : public std::enable_shared_from_this<FatBinary> {
 public:
  enum class Form : uint8_t {
    kAny,  // Only with a primary context current, and after EnsureContext.
    kLibrary,
  };

  // One of the two is set.
  struct Code {
    CUmodule module = nullptr;
    CUlibrary library = nullptr;
  };
  using LookUp = absl::FunctionRef<Status(Code)>;

  explicit FatBinary(const void* wrapper) : wrapper_(const_cast<void*>(wrapper)) {}
  ~FatBinary();

  // Unique to this object. Like NVIDIA's handles, it points to the wrapper's address.
  void** handle() { return &wrapper_; }

  // Loads the code for the current device, unless it is loaded, and calls `look_up` to find the
  // kernel or variable `name` in it. Explains a failure on stderr, once for each device.
  Status Find(const char* name, Form form, LookUp look_up);

  // Explains an error that the driver found only when `name` was used.
  void ExplainLateFailure(const char* name, Status status);

  // Loads the code as a library now, if it can be, and says nothing.
  void Preload();

  // Says that the wrapper's memory is about to go. Nobody uses a kernel that is being unloaded, but
  // any thread may be preloading it.
  void Withdraw();

  // The image that Find has loaded for a device, such as "cubin sm_90".
  std::string ImageOn(int device);

 private:
  struct Library {
    ~Library();
    CUlibrary handle = nullptr;
    std::optional<image::Unpacked> image;  // If the driver relies on it, and has made no copy.
    std::unique_ptr<JitOptions> jit;       // If it may have PTX.
    std::vector<image::Target> targets;    // By device; architecture 0 if it has nothing for one.
  };

  struct OnDevice {
    // Held during a load, which waits for the device's running kernels. Hence one for each device,
    // and none on the path of a kernel that is already loaded.
    Mutex mutex;
    CUmodule module = nullptr;
    unsigned long long context_id = 0;  // Of the module's context.
    LoadFailure failure;                // A lasting one.
    std::atomic<bool> explained{false};
    image::Target in_module;
  };

  struct Request {
    absl::FunctionRef<Chooser()> open;  // Called only if something has to be loaded.
    int device;
    Form form;
    LookUp look_up;
  };

  Status GetCode(const Request& request, Code* code, LoadFailure* failure);
  Status Load(const Request& request, Code* code, LoadFailure* failure);
  Status LoadLibrary(Chooser& chooser, int gpu, const image::Entry& chosen, image::Unpacked image,
                     LookUp look_up, Code* code, std::string* log);
  void Report(const char* name, int device, const LoadFailure& failure);

  void* wrapper_;
  Mutex withdrawal_mutex_;
  bool withdrawn_ = false;
  LazyArray<OnDevice> devices_;
  std::atomic<Library*> library_{nullptr};  // Owned. Set once.
};

}  // namespace mycudart
