// Which kernels of an image use certain things. A cubin lists the functions that it calls, but only
// PTX shows the use of a special register.
#pragma once
#include <set>
#include <string>

#include "image/bytes.h"

namespace mycudart::image {

struct KernelSet {
  bool Has(std::string_view kernel) const { return is_all || names.contains(kernel); }

  bool is_all = false;  // The use is in a function that any may call, or the code is unreadable.
  std::set<std::string, std::less<>> names;
};

struct KernelUses {
  // These would notice that they run in a replayed graph: %gridid is the same in each replay, the
  // driver empties printf's buffer only between launches, and a kernel that launches others has
  // limits of its own there.
  KernelSet graph_hazards;
  KernelSet assertions;
};

// `image` starts with a fat binary, its wrapper, a cubin or PTX, and may go on past that.
KernelUses FindKernelUses(Bytes image, int gpu);

}  // namespace mycudart::image
