#include "runtime/chooser.h"

#include <cstdlib>

#include "image/contents.h"
#include "image/unpacked.h"
#include "runtime/link.h"
#include "runtime/narration.h"

namespace mycudart {

using image::Accept;

namespace {

// The driver takes no sizes, so of the images that it may choose we check those that we can.
image::Entry LeaveToDriver(const image::Container& container, int gpu) {
  for (const Accept accept : {Accept::kCubinOrPtx, Accept::kOnlyPtx}) {
    const image::Entry* entry = image::Select(container, gpu, accept);
    if (entry != nullptr && image::IsReadable(*entry))
      image::ReadImage(entry->target.kind, image::Unpacked(*entry).bytes());
  }
  return image::DriversChoice(container, gpu);
}

}  // namespace

Chooser::Chooser(image::Wrapper wrapper, const char* sought)
    : wrapper_(std::move(wrapper)), sought_(sought), container_(wrapper_.ReadContainer()) {}

Status Chooser::Choose(int gpu, image::Entry* chosen, std::string* log) {
  Narrate(step::Images, sought_, container_, gpu);
  if (image::IsLeftToDriver(container_)) {
    *chosen = LeaveToDriver(container_, gpu);
    return cudaSuccess;
  }
  if (const image::Entry* entry = image::Select(container_, gpu, image::AcceptedImages())) {
    *chosen = *entry;
    return cudaSuccess;
  }
  const std::vector<image::Entry> objects = ChooseObjects(gpu);
  if (objects.empty()) return cudaErrorNoKernelImageForDevice;
  Narrate(step::Link, sought_, objects.size(), gpu);
  std::string cubin;
  RETURN_IF_ERROR(Link(objects, gpu, &cubin, log));
  const std::string entry = image::WriteEntry({image::Kind::kCubin, gpu}, cubin);
  const image::Bytes entries[] = {entry};
  *chosen = image::ReadContainer(linked_.emplace_back(image::WriteContainer(entries))).front();
  return cudaSuccess;
}

bool Chooser::Refuse(const image::Entry& refused, int gpu) {
  const auto same = [&](const image::Entry& e) { return e.whole.data() == refused.whole.data(); };
  if (refused.target.kind == image::Kind::kDriversChoice) {
    // A driver that does not know a kind either may still take one of the other images.
    std::erase_if(container_, [](const image::Entry& e) { return IsOpaque(e.target.kind); });
  } else if (refused.target.kind == image::Kind::kCubin && std::erase_if(container_, same) != 0) {
    refused_ = true;
  } else {
    return false;
  }
  return image::Select(container_, gpu, image::AcceptedImages()) != nullptr ||
         !ChooseObjects(gpu).empty();
}

// One image for each object, or nothing if they cannot be linked for this GPU.
std::vector<image::Entry> Chooser::ChooseObjects(int gpu) const {
  // If the linked cubin is not to be used, neither are the cubins that it was made from. But
  // libcudadevrt has PTX only for the newest GPU, so an object that has none may keep its cubin.
  const bool wants_ptx = refused_ || image::AcceptedImages() == Accept::kOnlyPtx;
  bool has_ptx = false;
  std::vector<image::Entry> chosen;
  for (const image::Container& object : wrapper_.ReadObjects()) {
    if (object.empty()) continue;
    if (image::IsLeftToDriver(object)) {
      has_ptx = true;  // For all we know.
      chosen.push_back(LeaveToDriver(object, gpu));
      continue;
    }
    const image::Entry* entry = wants_ptx ? image::Select(object, gpu, Accept::kOnlyPtx) : nullptr;
    has_ptx |= entry != nullptr;
    if (entry == nullptr) entry = image::Select(object, gpu);
    if (entry == nullptr) return {};
    chosen.push_back(*entry);
  }
  if (wants_ptx && !has_ptx) return {};
  return chosen;
}

}  // namespace mycudart
