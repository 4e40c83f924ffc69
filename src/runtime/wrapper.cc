#include "runtime/wrapper.h"

#include "driver/mirror.h"
#include "image/wrappers.h"
#include "runtime/mapping.h"

namespace mycudart {
namespace {

image::Container ReadContainerAt(const void* address) {
  return image::ReadContainer(FindMapping(address).readable);
}

}  // namespace

Wrapper::Wrapper(const void* address) {
  using Layout = image::WrapperLayout;
  const auto layout = image::Read<Layout>(FindMapping(address).readable, 0, "the wrapper");
  if (layout.magic != Layout::kMagic)
    throw image::Malformed("the wrapper has the wrong magic number");
  if (layout.version != Layout::kPlain && layout.version != Layout::kLinked) {
    throw image::Malformed(Concat("the wrapper has the unknown version ", layout.version));
  }
  container_ = Pointer(layout.container);
  if (layout.version == Layout::kLinked) objects_ = Pointer(layout.objects);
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
