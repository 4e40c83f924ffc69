#pragma once
#include <string>

#include "image/bytes.h"

namespace mycudart::cli {

// A regular file's bytes, without reading them all.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);  // Throws Failure.
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  image::Bytes bytes() const { return bytes_; }

 private:
  image::Bytes bytes_;
};

}  // namespace mycudart::cli
