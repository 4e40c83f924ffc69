#include "driver/load_failure.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/settings.h"
#include "base/text.h"
#include "dl/mapping.h"
#include "driver/architecture.h"
#include "driver/functions.h"
#include "errors/errors.h"
#include "image/bare_image.h"
#include "image/loaded_wrapper.h"
#include "image/select.h"
#include "image/wrappers.h"
#include "symbols/demangle.h"

namespace mycudart {
namespace {

std::string DescribeDevice(int device, int gpu) {
  std::array<char, 256> name{};
  driver::cuDeviceGetName(name.data(), name.size() - 1, device).IgnoreError();
  return Concat("device ", device, " (", Printable(name.data()), ", sm_", gpu, ")");
}

std::string DescribeCode(const void* image, const char* name) {
  std::string what = name != nullptr ? Printable(Demangle(name)) : "an image";
  if (image == nullptr) return what;
  const std::string file = FindMapping(image).file;
  return Concat(what, " from ", file.empty() ? "code made at run time" : Printable(file));
}

std::string WhyItIsUnused(const image::Entry& entry, int gpu) {
  if (!image::Fits(entry.target, gpu)) return image::WhereItRuns(entry.target);
  if (entry.target.kind == image::Kind::kPtx) {
    return Concat("fits, and is PTX ISA ", entry.version_major, ".", entry.version_minor);
  }
  if (IsCpuDeviceChosen()) return "is machine code, and the CPU device runs only PTX";
  return image::AcceptedImages() == image::Accept::kOnlyPtx
             ? "fits, but CUDA_FORCE_PTX_JIT=1 rules it out"
             : "should fit, but the driver refuses it";
}

std::string ListImages(std::string_view holder, const image::Container& container, int gpu) {
  if (container.empty()) return Concat("\n  ", holder, " holds no images.");
  std::string text = Concat("\n  ", holder, " holds:");
  for (const image::Entry& entry : container) {
    text += Concat("\n    ", image::Name(entry.target), ": ", WhyItIsUnused(entry, gpu));
  }
  if (image::IsLeftToDriver(container))
    text +=
        "\n  The driver was given all of these to choose from. A newer one may know more kinds.";
  return text;
}

std::string ListWrappedImages(const image::Wrapper& wrapper, int gpu) {
  std::string text = ListImages("Its fat binary", wrapper.ReadContainer(), gpu);
  // Of a -rdc program's objects, which may be hundreds, the first that is in the way.
  const std::vector<image::Container> objects = wrapper.ReadObjects();
  const auto unfit = std::ranges::find_if(objects, [gpu](const image::Container& object) {
    return !object.empty() && !image::IsLeftToDriver(object) &&
           image::Select(object, gpu, image::AcceptedImages()) == nullptr;
  });
  if (unfit != objects.end()) {
    text += ListImages(Concat("It cannot be linked anew: object ", unfit - objects.begin() + 1,
                              " of ", objects.size()),
                       *unfit, gpu);
  }
  return text;
}

std::string ListAllImages(const void* address, int gpu) try {
  const image::Bytes bytes = FindMapping(address).readable;
  if (image::Read<uint32_t>(bytes, 0, "its start") == image::WrapperLayout::kMagic)
    return ListWrappedImages(image::Wrapper(address), gpu);
  if (image::StartsWithContainer(bytes))
    return ListImages("Its fat binary", image::ReadContainer(bytes), gpu);
  if (image::StartsWithCubin(bytes)) return ListImages("It", {image::DescribeCubin(bytes)}, gpu);
  const image::Bytes text = bytes.first(strnlen(bytes.data(), bytes.size()));
  if (image::StartsWithPtx(text)) return ListImages("It", {image::DescribePtx(text)}, gpu);
  return "\n  It does not begin as a fat binary, a cubin or PTX does.";
} catch (const image::Malformed& damage) {
  return Concat("\n  Its fat binary is damaged: ", damage.what(), ".");
}

// Empty if it is none.
image::Container ReadFatBinary(const void* image) try {
  const image::Bytes bytes = FindMapping(image).readable;
  return image::StartsWithContainer(bytes) ? image::ReadContainer(bytes)
                                           : image::Wrapper(image).ReadContainer();
} catch (const image::Malformed&) {
  return {};
}

std::string Quote(std::string_view log) {
  std::string text;
  for (log = Trim(log); !log.empty();) {
    const size_t end = std::min(log.find('\n'), log.size());
    text += Concat("\n    ", Printable(log.substr(0, end)));
    log.remove_prefix(std::min(end + 1, log.size()));
  }
  return text.empty() ? "" : "\n  The driver's compiler says:" + text;
}

std::string Remedy(Status status, int gpu) {
  const std::string cubin = image::Gencode(gpu);
  switch (status.code()) {
    case cudaErrorUnsupportedPtxVersion:
      return Concat("The PTX is newer than this driver, which is for CUDA ",
                    driver::VersionText(driver::Version()),
                    ". Install a driver as new as the toolkit that built it, or compile with ",
                    cubin);
    case cudaErrorJitCompilationDisabled:
      return Concat("Unset CUDA_DISABLE_PTX_JIT, or compile with ", cubin);
    case cudaErrorJitCompilerNotFound:
      return Concat("Install the driver's libnvidia-ptxjitcompiler, or compile with ", cubin);
    default:
      if (IsCpuDeviceChosen() && status == cudaErrorNoKernelImageForDevice) {
        return Concat("Compile it with PTX: mycudart nvcc -arch=sm_", gpu,
                      ". If it has PTX for a newer GPU, name that one, as in --cpu=sm_100");
      }
      if (IsCpuDeviceChosen()) return "Mend the PTX, or compile it again with mycudart nvcc";
      if (image::AcceptedImages() == image::Accept::kCubinOrPtx)
        return Concat("Compile with ", cubin);
      return Concat("Unset CUDA_FORCE_PTX_JIT, or compile with -gencode arch=compute_", gpu,
                    ",code=compute_", gpu);
  }
}

}  // namespace

bool IsFaultOfTheCode(Status status) {
  switch (status.code()) {
    case cudaErrorInvalidKernelImage:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidPtx:
    case cudaErrorInvalidSource:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilationDisabled:
    case cudaErrorSharedObjectSymbolNotFound:
    case cudaErrorSharedObjectInitFailed:
      return true;
    default:
      return false;
  }
}

bool IsForSpecificGpus(const void* image) {
  const image::Container container = ReadFatBinary(image);
  return !container.empty() && std::ranges::none_of(container, [](const image::Entry& entry) {
    return entry.target.variant == image::Variant::kPlain;
  });
}

bool IsFatBinary(const void* image) { return !ReadFatBinary(image).empty(); }

bool NeedsCompiling(const void* image, int gpu) {
  const image::Container container = ReadFatBinary(image);
  if (container.empty()) return !image::StartsWithCubin(FindMapping(image).readable);
  const image::Entry* chosen = image::Select(container, gpu, image::AcceptedImages());
  return chosen != nullptr && chosen->target.kind == image::Kind::kPtx;
}

std::string ExplainLoadFailure(const void* image, const char* name, int device,
                               const LoadFailure& failure) {
  int gpu = 0;
  GetArchitecture(device, &gpu).IgnoreError();
  const cudaError_t error = failure.status.code();
  const std::string headline =
      Concat("cannot load ", DescribeCode(image, name), " on ", DescribeDevice(device, gpu), ": ",
             ErrorText(error), " (", static_cast<int>(error), ")");
  if (!failure.damage.empty()) {
    return Concat(headline, "\n  Its fat binary is damaged: ", failure.damage,
                  ".\n  Build or copy the file again.");
  }
  if (error == cudaErrorSymbolNotFound) {
    return Concat(headline,
                  "\n  The image for this GPU does not define it. Look for an #if on "
                  "__CUDA_ARCH__ that hides it from the device compiler.");
  }
  return Concat(headline, image != nullptr ? ListAllImages(image, gpu) : "", Quote(failure.jit_log),
                "\n  ", Remedy(failure.status, gpu));
}

}  // namespace mycudart
