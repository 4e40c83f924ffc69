#include "runtime/link.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "driver/architecture.h"
#include "driver/jit_options.h"
#include "image/contents.h"
#include "image/unpacked.h"
#include "runtime/context.h"
#include "runtime/device.h"

namespace mycudart {
namespace {

Status AddToLink(CUlinkState link, const image::Entry& object) {
  const image::Unpacked unpacked(object);
  image::ReadImage(object.target.kind, unpacked.bytes());  // Throws if it is damaged.
  // Only a cubin goes bare. PTX's entry holds its ptxas options.
  const bool bare = object.target.kind == image::Kind::kCubin;
  std::string input = bare ? std::string(image::AsText(unpacked.bytes()))
                           : image::WriteContainer(std::span(&object, 1));
  return driver::cuLinkAddData(link, bare ? CU_JIT_INPUT_CUBIN : CU_JIT_INPUT_FATBINARY,
                               input.data(), input.size(), nullptr, 0, nullptr, nullptr);
}

}  // namespace

Status Link(std::span<const image::Entry> objects, int gpu, std::string* cubin, std::string* log) {
  int device = 0;
  int current_gpu = 0;
  RETURN_IF_ERROR(EnsureContext());
  RETURN_IF_ERROR(GetCurrentDevice(&device));
  RETURN_IF_ERROR(GetArchitecture(device, &current_gpu));
  JitOptions options;
  if (gpu != current_gpu) {
    const auto variant = [](const image::Entry& object) { return object.target.variant; };
    options.SetTarget(gpu, variant(std::ranges::max(objects, {}, variant)));
  }

  CUlinkState link = nullptr;
  RETURN_IF_ERROR(driver::cuLinkCreate(options.count(), options.names(), options.values(), &link));
  const absl::Cleanup destroy = [link] { driver::cuLinkDestroy(link).IgnoreError(); };
  void* output = nullptr;
  size_t size = 0;
  const Status status = [&]() -> Status {
    for (const image::Entry& object : objects) RETURN_IF_ERROR(AddToLink(link, object));
    return driver::cuLinkComplete(link, &output, &size);
  }();
  if (status.ok()) {
    cubin->assign(static_cast<const char*>(output), size);
  } else {
    *log = options.log();
  }
  return status;
}

}  // namespace mycudart
