// Static libraries, read through libelf.
#pragma once
#include <string>
#include <vector>

#include "image/bytes.h"

namespace mycudart::image {

struct Member {
  std::string name;
  Bytes bytes;  // Inside the archive.
};

bool StartsWithArchive(Bytes bytes);

// The files in an archive, without its index and its table of names. Throws Malformed.
std::vector<Member> ReadArchive(Bytes archive);

}  // namespace mycudart::image
