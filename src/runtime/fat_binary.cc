#include "runtime/fat_binary.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "dl/mapping.h"
#include "driver/architecture.h"
#include "driver/slow_load.h"
#include "image/contents.h"
#include "runtime/context.h"
#include "runtime/device.h"
#include "runtime/narration.h"
#include "runtime/process.h"
#include "runtime/versions.h"

namespace mycudart {
namespace {

bool IsCubin(const image::Entry& entry) { return entry.target.kind == image::Kind::kCubin; }

// The driver loads lazily, so a load has worked only when a look-up in it gets an answer.
bool Answered(Status look_up) { return look_up.ok() || look_up == cudaErrorSymbolNotFound; }

// PTX goes to the driver in a container: its entry holds ptxas options, such as --fmad=false,
// that no JIT option can express.
Status LoadModule(const image::Entry& chosen, image::Bytes image, FatBinary::LookUp look_up,
                  FatBinary::Code* code, std::string* log) {
  CUmodule module = nullptr;
  if (!IsCubin(chosen)) {
    const std::string container = image::WriteContainer(std::span(&chosen, 1));
    JitOptions jit;
    const Status status = driver::cuModuleLoadDataEx(&module, container.data(), jit.count(),
                                                     jit.names(), jit.values());
    *log = jit.log();
    RETURN_IF_ERROR(status);
  } else {
    RETURN_IF_ERROR(driver::cuModuleLoadData(&module, image.data()));
  }
  if (const Status status = look_up({.module = module}); !Answered(status)) {
    driver::cuModuleUnload(module).IgnoreError();
    return status;
  }
  code->module = module;
  return cudaSuccess;
}

// The chosen image for another GPU, and the PTX to which the driver can fall back. What is wrong
// with them is an error only if that GPU is asked to run them.
Status ChooseForOtherGpu(Chooser& chooser, int gpu, std::vector<image::Entry>* chosen) try {
  std::vector<image::Entry> entries(1);
  std::string log;
  const Status status = chooser.Choose(gpu, entries.data(), &log);
  if (!status.ok()) return IsFaultOfTheCode(status) ? cudaSuccess : status;
  if (const image::Entry* ptx = chooser.Reserve(gpu)) entries.push_back(*ptx);
  for (const image::Entry& entry : entries)
    image::ReadImage(entry.target.kind, image::Unpacked(entry).bytes());
  *chosen = entries;
  return cudaSuccess;
} catch (const image::Malformed&) {
  return cudaSuccess;
}

// A library serves all devices, so it needs the images of those that are unlike the current one.
Status AddImagesOfOtherGpus(Chooser& chooser, int current_gpu, std::vector<image::Entry>* entries,
                            std::vector<image::Target>* by_device) {
  std::map<int, image::Target> by_gpu = {{current_gpu, entries->front().target}};
  for (int device = 0; device < DeviceCount(); ++device) {
    int gpu = 0;
    RETURN_IF_ERROR(GetArchitecture(device, &gpu));
    std::vector<image::Entry> more;
    if (!by_gpu.contains(gpu)) RETURN_IF_ERROR(ChooseForOtherGpu(chooser, gpu, &more));
    by_device->push_back(
        by_gpu.try_emplace(gpu, more.empty() ? image::Target{} : more.front().target)
            .first->second);
    const auto start = [](const image::Entry& e) { return e.whole.data(); };
    for (const image::Entry& entry : more) {
      if (std::ranges::count(*entries, start(entry), start) == 0) entries->push_back(entry);
    }
  }
  return cudaSuccess;
}

// A module dies with its context, and must not be unloaded after a reset.
Status UnloadModule(int device, CUmodule module, unsigned long long context_id) {
  bool active = false;
  RETURN_IF_ERROR(IsPrimaryContextActive(device, &active));
  if (!active) return cudaSuccess;
  CUcontext context = PrimaryContextHandle(device);
  unsigned long long id = 0;
  RETURN_IF_ERROR(driver::cuCtxGetId(context, &id));
  if (id != context_id) return cudaSuccess;
  RETURN_IF_ERROR(driver::cuCtxPushCurrent(context));
  driver::cuModuleUnload(module).IgnoreError();
  return driver::cuCtxPopCurrent(&context);
}

}  // namespace

FatBinary::Library::~Library() {
  if (handle != nullptr && !IsForkedChild()) driver::cuLibraryUnload(handle).IgnoreError();
}

FatBinary::~FatBinary() {
  const OnDevice* devices = devices_.Get();
  for (int i = 0; devices != nullptr && !IsForkedChild() && i < DeviceCount(); ++i) {
    if (devices[i].module == nullptr) continue;
    UnloadModule(i, devices[i].module, devices[i].context_id).IgnoreError();
  }
  devices_.Free();
  delete library_.load();
}

Status FatBinary::Find(const char* name, Form form, LookUp look_up) {
  int device = 0;
  RETURN_IF_ERROR(GetCurrentDevice(&device));
  Code code;
  LoadFailure failure;
  const auto open = [&] { return Chooser(image::Wrapper(wrapper_), name); };
  failure.status = GetCode({open, device, form, look_up}, &code, &failure);
  if (failure.status.ok()) failure.status = look_up(code);
  if (!failure.status.ok()) Report(name, device, failure);
  return failure.status;
}

void FatBinary::ExplainLateFailure(const char* name, Status status) {
  int device = 0;
  LoadFailure failure;
  failure.status = status;
  if (GetCurrentDevice(&device).ok()) Report(name, device, failure);
}

void FatBinary::Preload() try {
  const auto open = [this] {
    const std::scoped_lock lock(withdrawal_mutex_);
    if (withdrawn_) throw image::Malformed("it has been unregistered");
    image::Wrapper wrapper(wrapper_);
    wrapper.Detach();
    return Chooser(std::move(wrapper), "");
  };
  const auto get_module = [](Code code) {
    return driver::cuLibraryGetModule(&code.module, code.library);
  };
  int device = 0;
  Code code;
  LoadFailure failure;
  if (!GetCurrentDevice(&device).ok()) return;
  GetCode({open, device, Form::kLibrary, get_module}, &code, &failure).IgnoreError();
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is tried again if it is used.
}

void FatBinary::Withdraw() {
  if (IsForkedChild()) return;
  const std::scoped_lock lock(withdrawal_mutex_);
  withdrawn_ = true;
}

std::string FatBinary::ImageOn(int device) {
  if (const Library* library = library_) {
    const image::Target target = library->targets[device];
    return target.architecture != 0 ? image::Name(target) : "";
  }
  OnDevice& state = devices_.Get()[device];
  const std::scoped_lock lock(state.mutex);
  return image::Name(state.in_module);
}

// What is loaded already, or else a new load.
Status FatBinary::GetCode(const Request& request, Code* code, LoadFailure* failure) {
  const auto has_library = [&] {
    const Library* library = library_;
    if (library != nullptr) code->library = library->handle;
    return library != nullptr;
  };
  if (has_library()) return cudaSuccess;
  OnDevice& state = devices_.GetOrCreate(DeviceCount())[request.device];
  const std::scoped_lock lock(state.mutex);
  if (has_library()) return cudaSuccess;
  if (!state.failure.status.ok()) return (*failure = state.failure).status;

  unsigned long long context_id = 0;
  if (request.form == Form::kAny) {
    RETURN_IF_ERROR(driver::cuCtxGetId(this_thread.context.handle, &context_id));
    if (state.context_id == context_id) code->module = state.module;
    if (code->module != nullptr) return cudaSuccess;
  }
  failure->status = Load(request, code, failure);
  if (IsFaultOfTheCode(failure->status)) state.failure = *failure;
  if (code->module != nullptr) {
    state.module = code->module;
    state.context_id = context_id;
  }
  return failure->status;
}

// Chooses an image, unpacks it, checks it and hands it to the driver.
Status FatBinary::Load(const Request& request, Code* code, LoadFailure* failure) try {
  const auto& [open, device, form, look_up] = request;
  int gpu = 0;
  RETURN_IF_ERROR(GetArchitecture(device, &gpu));
  Chooser chooser = open();
  while (true) {
    image::Entry chosen;
    RETURN_IF_ERROR(chooser.Choose(gpu, &chosen, &failure->jit_log));
    image::Unpacked image(chosen);
    const image::Contents contents = image::ReadImage(chosen.target.kind, image.bytes());
    const bool opaque = image::IsOpaque(chosen.target.kind);  // So it may have anything.
    // State must exist only once, so an image that has some is a library from the start.
    const bool has_state = image::HasState(contents);
    const bool as_library = form == Form::kLibrary || has_state || opaque;
    Narrate(step::Load, chooser.sought(), chosen, has_state, as_library);
    const LoadTimer timer;
    const Status status =
        as_library
            ? LoadLibrary(chooser, gpu, chosen, std::move(image), look_up, code, &failure->jit_log)
            : LoadModule(chosen, image.bytes(), look_up, code, &failure->jit_log);

    if (code->module != nullptr) devices_.Get()[device].in_module = chosen.target;
    if (status.ok() && chosen.target.kind == image::Kind::kPtx && timer.IsSlow())
      ExplainSlowCompile(DescribeDuration(timer.Elapsed()), wrapper_, gpu);
    if (status.ok()) WarnOfNewerToolkit(contents.toolkit, wrapper_);
    if (!status.ok()) Narrate(step::Refusal, chooser.sought(), status);

    const bool unfit =
        status == cudaErrorInvalidKernelImage || status == cudaErrorNoKernelImageForDevice;
    if (!unfit || !chooser.Refuse(chosen, gpu)) return status;
    Log(LogLevel::kInfo,
        Concat("the driver refuses the ", opaque ? "images" : image::Name(chosen.target), " in ",
               Printable(FindMapping(wrapper_).file), "; trying the next image"));
  }
} catch (const image::Malformed& damage) {
  failure->damage = damage.what();
  return cudaErrorInvalidKernelImage;
}

Status FatBinary::LoadLibrary(Chooser& chooser, int gpu, const image::Entry& chosen,
                              image::Unpacked image, LookUp look_up, Code* code, std::string* log) {
  std::vector<image::Entry> entries = {chosen};
  auto library = std::make_unique<Library>();
  RETURN_IF_ERROR(AddImagesOfOtherGpus(chooser, gpu, &entries, &library->targets));
  const bool bare = entries.size() == 1 && IsCubin(chosen);
  const std::string container = bare ? "" : image::WriteContainer(entries);
  const char* bytes = bare ? image.bytes().data() : container.data();
  // The driver would copy the image, and keep that copy: 95 MB in PyTorch's first training step.
  if (bare && image.owns_bytes()) library->image = std::move(image);
  CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* yes = reinterpret_cast<void*>(1);

  if (!IsCubin(chosen)) library->jit = std::make_unique<JitOptions>();
  JitOptions* jit = library->jit.get();
  CUlibrary handle = nullptr;
  Status status = jit != nullptr
                      ? driver::cuLibraryLoadData(&handle, bytes, jit->names(), jit->values(),
                                                  jit->count(), nullptr, nullptr, 0)
                      : driver::cuLibraryLoadData(&handle, bytes, nullptr, nullptr, 0, &preserved,
                                                  &yes, library->image ? 1 : 0);
  if (status.ok()) {
    library->handle = handle;
    status = look_up({.library = handle});
  }
  if (!Answered(status)) {
    if (jit != nullptr) *log = jit->log();
    return status;
  }
  // A thread on another device may have been quicker. Nobody has seen ours then, and it can go.
  Library* winner = nullptr;
  if (library_.compare_exchange_strong(winner, library.get())) winner = library.release();
  code->library = winner->handle;
  return cudaSuccess;
}

void FatBinary::Report(const char* name, int device, const LoadFailure& failure) {
  if (!IsFaultOfTheCode(failure.status) && failure.status != cudaErrorSymbolNotFound) return;
  if (devices_.GetOrCreate(DeviceCount())[device].explained.exchange(true)) return;
  Log(LogLevel::kError, ExplainLoadFailure(wrapper_, name, device, failure));
}

}  // namespace mycudart
