#include "image/loaded_wrapper.h"

#include "dl/mapping.h"
#include "image/wrappers.h"

namespace mycudart::image {
namespace {

Container ReadContainerAt(const void* address) {
  return image::ReadContainer(FindMapping(address).readable);
}

}  // namespace

Wrapper::Wrapper(const void* address) {
  using Layout = WrapperLayout;
  const auto layout = Read<Layout>(FindMapping(address).readable, 0, "the wrapper");
  if (layout.magic != Layout::kMagic) throw Malformed("the wrapper has the wrong magic number");
  if (layout.version != Layout::kPlain && layout.version != Layout::kLinked) {
    throw Malformed(Concat("the wrapper has the unknown version ", layout.version));
  }
  container_ = reinterpret_cast<const void*>(layout.container);
  if (layout.version == Layout::kLinked) objects_ = reinterpret_cast<const void*>(layout.objects);
}

Container Wrapper::ReadContainer() const {
  return copies_.empty() ? ReadContainerAt(container_) : image::ReadContainer(copies_.front());
}

std::vector<Container> Wrapper::ReadObjects() const {
  std::vector<Container> objects;
  for (size_t i = 1; i < copies_.size(); ++i) objects.push_back(image::ReadContainer(copies_[i]));
  if (objects_ == nullptr || !copies_.empty()) return objects;
  const Bytes list = FindMapping(objects_).readable;
  while (const auto* object = Read<const void*>(list, objects.size() * sizeof(void*),
                                                "the list of linked objects")) {
    objects.push_back(ReadContainerAt(object));
  }
  return objects;
}

void Wrapper::Detach() {
  std::vector<std::string> copies = {WriteContainer(ReadContainer())};
  for (const Container& object : ReadObjects()) copies.push_back(WriteContainer(object));
  copies_ = std::move(copies);
}

}  // namespace mycudart::image
