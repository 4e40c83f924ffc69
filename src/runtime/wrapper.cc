#include "runtime/wrapper.h"

#include "runtime/mapping.h"

namespace mycudart {
namespace {

constexpr uint32_t kWrapperMagic = 0x466243B1;
constexpr uint32_t kPlainVersion = 1;
constexpr uint32_t kLinkedVersion = 2;

struct Layout {
  uint32_t magic;
  uint32_t version;
  const void* container;
  const void* file_name_or_objects;
};

image::Container ReadContainerAt(const void* address) {
  return image::ReadContainer(FindMapping(address).readable);
}

}  // namespace

Wrapper::Wrapper(const void* address) {
  const auto layout = image::Read<Layout>(FindMapping(address).readable, 0, "the wrapper");
  if (layout.magic != kWrapperMagic)
    throw image::Malformed("the wrapper has the wrong magic number");
  if (layout.version != kPlainVersion && layout.version != kLinkedVersion) {
    throw image::Malformed(Concat("the wrapper has the unknown version ", layout.version));
  }
  container_ = layout.container;
  if (layout.version == kLinkedVersion) objects_ = layout.file_name_or_objects;
}

image::Container Wrapper::ReadContainer() const {
  return copies_.empty() ? ReadContainerAt(container_) : image::ReadContainer(copies_.front());
}

std::vector<image::Container> Wrapper::ReadObjects() const {
  std::vector<image::Container> objects;
  for (size_t i = 1; i < copies_.size(); ++i) objects.push_back(image::ReadContainer(copies_[i]));
  if (objects_ == nullptr || !copies_.empty()) return objects;
  const image::Bytes list = FindMapping(objects_).readable;
  while (const auto* object = image::Read<const void*>(list, objects.size() * sizeof(void*),
                                                       "the list of linked objects")) {
    objects.push_back(ReadContainerAt(object));
  }
  return objects;
}

void Wrapper::Detach() {
  std::vector<std::string> copies = {image::WriteContainer(ReadContainer())};
  for (const image::Container& object : ReadObjects())
    copies.push_back(image::WriteContainer(object));
  copies_ = std::move(copies);
}

}  // namespace mycudart
