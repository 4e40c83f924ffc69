// The benchmark's own use of the driver: the fixture, and the workloads with no runtime beneath
// them.
#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "bench/workload.h"

namespace mycudart::bench {

// On the first GPU. There is one in a process. Everything here throws std::runtime_error.
class Bare {
 public:
  explicit Bare(const std::filesystem::path& fat_binary);

  std::string Card() const;

  // The fixture, with buffers of that size. Null if memory for them cannot be spared.
  const Fixture* FixtureFor(size_t bytes);

  // Waits for what the last turn has left queued.
  void Drain() const;

  // Null if the driver has no such call.
  static const Workload* Find(std::string_view name);

 private:
  Fixture fixture_;
  std::vector<char> pageable_;
};

}  // namespace mycudart::bench
