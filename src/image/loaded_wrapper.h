// The wrapper that compilers pass to __cudaRegisterFatBinary, and the containers it points to.
#pragma once
#include <string>
#include <vector>

#include "image/container.h"

namespace mycudart::image {

// Everything here throws Malformed.
class Wrapper {
 public:
  explicit Wrapper(const void* address);

  // The code, ready to run. After a device link (-rdc) it has only cubins, and perhaps none.
  Container ReadContainer() const;

  // What went into the device link, for linking again. Empty without -rdc.
  std::vector<Container> ReadObjects() const;

  // Copies the containers, so that this object no longer needs the file that they came with.
  void Detach();

 private:
  const void* container_ = nullptr;
  const void* objects_ = nullptr;    // A null-terminated array of pointers to containers.
  std::vector<std::string> copies_;  // After Detach: the container, then the objects.
};

}  // namespace mycudart::image
