#pragma once
#include <cstdlib>
#include <memory>

#include "image/container.h"

namespace mycudart::image {

// An entry's image: in place if it is stored plainly, else in a buffer that this object owns.
class Unpacked {
 public:
  explicit Unpacked(const Entry& entry);  // Throws Malformed.
  Bytes bytes() const { return bytes_; }

  // Whether the bytes are this object's own, and not the entry's.
  bool owns_bytes() const { return buffer_ != nullptr; }

 private:
  std::unique_ptr<char, void (*)(void*)> buffer_{nullptr, std::free};
  Bytes bytes_;
};

}  // namespace mycudart::image
