// Which kernels would notice that they run in a replayed graph, and not from a launch of their own:
//
//   - %gridid is the same in each replay.
//   - The driver empties printf's buffer between launches, but not between a graph's kernels.
//   - Kernels that launch others have limits of their own in a graph.
//
// A cubin lists the functions that it calls. Only PTX shows the use of %gridid.
#pragma once
#include <set>
#include <string>

#include "image/bytes.h"

namespace mycudart::image {

struct GraphHazards {
  bool Affect(std::string_view kernel) const { return in_all || kernels.contains(kernel); }

  bool in_all = false;  // A function that any kernel may call has one, or the code is unreadable.
  std::set<std::string, std::less<>> kernels;
};

// `image` starts with a fat binary, its wrapper, a cubin or PTX, and may go on past that.
GraphHazards FindGraphHazards(Bytes image, int gpu);

}  // namespace mycudart::image
