// Decides which of a fat binary's images each GPU gets.
#pragma once
#include <list>
#include <string>

#include "driver/status.h"
#include "image/select.h"
#include "runtime/wrapper.h"

namespace mycudart {

// What CUDA_FORCE_PTX_JIT allows. The driver would load a bare cubin in spite of that variable.
image::Accept AcceptedImages();

// Lives for one load. Everything here throws image::Malformed.
class Chooser {
 public:
  explicit Chooser(const void* wrapper);

  // The image for architecture `gpu`, valid as long as this object. Without one, -rdc code is
  // linked now; if that fails, `log` gets the linker's words.
  Status Choose(int gpu, image::Entry* chosen, std::string* log);

  // Drops a cubin that the driver found unfit. Returns whether `gpu` has something else to try.
  bool Refuse(const image::Entry& refused, int gpu);

 private:
  std::vector<image::Entry> ChooseObjects(int gpu) const;

  Wrapper wrapper_;
  image::Container container_;
  bool refused_ = false;
  std::list<std::string> linked_;  // Containers of one cubin each.
};

}  // namespace mycudart
