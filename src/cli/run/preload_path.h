// LD_PRELOAD reaches every child process, also one that cannot load our libraries. musl's dynamic
// linker would then refuse to start it, and a 32-bit one would complain.
//
// So their paths lead through FOLDER/for-$PLATFORM/.. in place of FOLDER. glibc puts the kind of
// processor there: for a 64-bit program that is an empty folder, and for a 32-bit one a link into a
// folder of empty libraries. musl leaves it as it is, and skips in silence what it does not find.
#pragma once
#include <filesystem>

namespace mycudart::cli {

inline std::filesystem::path OnlyForGlibc(const std::filesystem::path& folder) {
  return folder / "for-$PLATFORM/..";
}

}  // namespace mycudart::cli
