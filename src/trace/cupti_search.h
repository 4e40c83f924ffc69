// Where CUPTI is looked for, by the recorder and by `mycudart doctor`.
#pragma once
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/text.h"

namespace mycudart::trace {

// Null if there is none. `own_folder` is lib/mycudart, and `toolkits` is the file that the build
// found, if any. CUPTI 12 and 13 both serve programs of either version.
inline void* OpenCupti(const std::filesystem::path& own_folder, const char* toolkits) {
  // The program's own comes first, since a process must not have two.
  for (const char* soname : {"libcupti.so.13", "libcupti.so.12"}) {
    if (void* loaded = dlopen(soname, RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  // From a wheel, we are in site-packages/mycudart.
  const std::filesystem::path wheels = own_folder / "../../../nvidia";
  std::vector<std::filesystem::path> paths = {wheels / "cu13/lib/libcupti.so.13",
                                              wheels / "cuda_cupti/lib/libcupti.so.12",
                                              "libcupti.so.13", toolkits, "libcupti.so.12"};
  // NVIDIA's installers put it in either folder.
  for (const std::filesystem::path toolkit :
       {std::getenv("CUDA_HOME") ?: "", std::getenv("CUDA_PATH") ?: "", "/usr/local/cuda"}) {
    for (const char* folder : {"lib64", "extras/CUPTI/lib64"}) {
      for (const char* name : {"libcupti.so.13", "libcupti.so.12"})
        if (!toolkit.empty()) paths.push_back(toolkit / folder / name);
    }
  }
  for (const std::filesystem::path& path : paths) {
    if (void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW)) return library;
  }
  return nullptr;
}

}  // namespace mycudart::trace
