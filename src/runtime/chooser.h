// Decides which of a fat binary's images each GPU gets.
#pragma once
#include <list>
#include <string>

#include "driver/status.h"
#include "image/loaded_wrapper.h"
#include "image/select.h"

namespace mycudart {

// Lives for one load. Everything here throws image::Malformed.
class Chooser {
 public:
  // `sought` is the kernel or variable for which the load is, if any.
  Chooser(image::Wrapper wrapper, const char* sought);
  const char* sought() const { return sought_; }

  // The image for architecture `gpu`, valid as long as this object. Without one, -rdc code is
  // linked now; if that fails, `log` gets the linker's words. A container that has an image of a
  // kind that we do not know is given whole, for the driver to choose from.
  Status Choose(int gpu, image::Entry* chosen, std::string* log);

  // The PTX to which the driver can fall back by itself, or null.
  const image::Entry* Reserve(int gpu) const {
    if (image::IsLeftToDriver(container_)) return nullptr;  // It gets all of them.
    return image::Select(container_, gpu, image::Accept::kOnlyPtx);
  }

  // Drops what the driver found unfit. Returns whether `gpu` has something else to try.
  bool Refuse(const image::Entry& refused, int gpu);

 private:
  std::vector<image::Entry> ChooseObjects(int gpu) const;

  image::Wrapper wrapper_;
  const char* sought_;
  image::Container container_;
  bool refused_ = false;
  std::list<std::string> linked_;  // Containers of one cubin each.
};

}  // namespace mycudart
