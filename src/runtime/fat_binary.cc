#include "runtime/fat_binary.h"

#include <algorithm>

#include "base/log.h"
#include "image/contents.h"
#include "runtime/chooser.h"
#include "runtime/context.h"
#include "runtime/device.h"
#include "runtime/mapping.h"
#include "runtime/process.h"

namespace mycudart {
namespace {

bool IsPtx(const image::Entry& entry) { return entry.target.kind == image::Kind::kPtx; }

// The driver loads lazily, so a load has worked only when a look-up in it gets an answer.
bool Answered(Status look_up) { return look_up.ok() || look_up == cudaErrorSymbolNotFound; }

// PTX goes to the driver in a container: its entry holds ptxas options, such as --fmad=false,
// that no JIT option can express.
Status LoadModule(const image::Entry& chosen, image::Bytes image, FatBinary::LookUp look_up,
                  FatBinary::Code* code, std::string* log) {
  CUmodule module = nullptr;
  if (IsPtx(chosen)) {
    const std::string container = image::WriteContainer({&chosen.whole, 1});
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

// A library serves all devices, so it needs the images of those that are unlike the current one.
Status AddImagesOfOtherGpus(Chooser& chooser, int current_gpu, std::vector<image::Entry>* entries) {
  std::vector<int> seen = {current_gpu};
  for (int device = 0; device < DeviceCount(); ++device) {
    int gpu = 0;
    RETURN_IF_ERROR(GetArchitecture(device, &gpu));
    if (std::ranges::count(seen, gpu) != 0) continue;
    seen.push_back(gpu);
    image::Entry entry;
    std::string log;
    const Status status = chooser.Choose(gpu, &entry, &log);
    if (IsFaultOfTheCode(status)) continue;  // An error only if that GPU is asked to run it.
    RETURN_IF_ERROR(status);
    const auto start = [](const image::Entry& e) { return e.whole.data(); };
    if (std::ranges::count(*entries, start(entry), start) != 0) continue;
    image::ReadImage(entry.target.kind, image::Unpacked(entry).bytes());  // Throws if damaged.
    entries->push_back(entry);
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
  failure.status = GetCode(device, form, look_up, &code, &failure);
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

void FatBinary::Preload() {
  const auto get_module = [](Code code) {
    return driver::cuLibraryGetModule(&code.module, code.library);
  };
  int device = 0;
  Code code;
  LoadFailure failure;
  if (!GetCurrentDevice(&device).ok()) return;
  GetCode(device, Form::kLibrary, get_module, &code, &failure).IgnoreError();
}

// What is loaded already, or else a new load.
Status FatBinary::GetCode(int device, Form form, LookUp look_up, Code* code, LoadFailure* failure) {
  const auto has_library = [&] {
    const Library* library = library_;
    if (library != nullptr) code->library = library->handle;
    return library != nullptr;
  };
  if (has_library()) return cudaSuccess;
  OnDevice& state = devices_.GetOrCreate(DeviceCount())[device];
  const std::scoped_lock lock(state.mutex);
  if (has_library()) return cudaSuccess;
  if (!state.failure.status.ok()) return (*failure = state.failure).status;

  unsigned long long context_id = 0;
  if (form == Form::kAny) {
    RETURN_IF_ERROR(driver::cuCtxGetId(this_thread.context.handle, &context_id));
    if (state.context_id == context_id) code->module = state.module;
    if (code->module != nullptr) return cudaSuccess;
  }
  failure->status = Load(device, form, look_up, code, failure);
  if (IsFaultOfTheCode(failure->status)) state.failure = *failure;
  if (code->module != nullptr) {
    state.module = code->module;
    state.context_id = context_id;
  }
  return failure->status;
}

// Chooses an image, unpacks it, checks it and hands it to the driver.
Status FatBinary::Load(int device, Form form, LookUp look_up, Code* code,
                       LoadFailure* failure) try {
  int gpu = 0;
  RETURN_IF_ERROR(GetArchitecture(device, &gpu));
  Chooser chooser(wrapper_);
  while (true) {
    image::Entry chosen;
    RETURN_IF_ERROR(chooser.Choose(gpu, &chosen, &failure->jit_log));
    const image::Unpacked image(chosen);
    // State must exist only once, so an image that has some is a library from the start.
    const bool has_state = image::HasState(image::ReadImage(chosen.target.kind, image.bytes()));
    const Status status =
        form == Form::kLibrary || has_state
            ? LoadLibrary(chooser, gpu, chosen, image.bytes(), look_up, code, &failure->jit_log)
            : LoadModule(chosen, image.bytes(), look_up, code, &failure->jit_log);

    const bool unfit =
        status == cudaErrorInvalidKernelImage || status == cudaErrorNoKernelImageForDevice;
    if (!unfit || !chooser.Refuse(chosen, gpu)) return status;
    Log(LogLevel::kInfo, Concat("the driver refuses the ", image::Name(chosen.target), " in ",
                                Printable(FindMapping(wrapper_).file), "; trying the next image"));
  }
} catch (const image::Malformed& damage) {
  failure->damage = damage.what();
  return cudaErrorInvalidKernelImage;
}

Status FatBinary::LoadLibrary(Chooser& chooser, int gpu, const image::Entry& chosen,
                              image::Bytes image, LookUp look_up, Code* code, std::string* log) {
  std::vector<image::Entry> entries = {chosen};
  RETURN_IF_ERROR(AddImagesOfOtherGpus(chooser, gpu, &entries));
  std::string container;
  if (entries.size() > 1 || IsPtx(chosen)) {
    std::vector<image::Bytes> wholes(entries.size());
    std::ranges::transform(entries, wholes.begin(), &image::Entry::whole);
    image = container = image::WriteContainer(wholes);
  }

  auto library = std::make_unique<Library>();
  if (IsPtx(chosen)) library->jit = std::make_unique<JitOptions>();
  JitOptions* jit = library->jit.get();
  CUlibrary handle = nullptr;
  Status status = jit != nullptr
                      ? driver::cuLibraryLoadData(&handle, image.data(), jit->names(),
                                                  jit->values(), jit->count(), nullptr, nullptr, 0)
                      : driver::cuLibraryLoadData(&handle, image.data(), nullptr, nullptr, 0,
                                                  nullptr, nullptr, 0);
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
  Log(LogLevel::kError, Explain(wrapper_, name, device, failure));
}

}  // namespace mycudart
