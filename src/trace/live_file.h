// Keeps a recording away from its name for as long as a process has it mapped.
//
// Emptying a mapped file kills whoever writes to it next, with SIGBUS. So records go to a live file
// beside the name, which meanwhile has a placeholder. The last process to leave moves the live
// file to the name; if that one is killed, anyone else may. A process that joins later takes it
// back. Until the first one joins, an older recording of that name is left alone.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>

#include "trace/format.h"

namespace mycudart::trace {

// Nothing, unless the file starts as a recording does.
std::optional<FileHeader> ReadFileHeader(const std::filesystem::path& path);

// Everything here throws std::runtime_error.
class LiveFile {
 public:
  // `name` is no link. `origin` is the trace's, and tells its recording from any other.
  LiveFile(std::filesystem::path name, uint64_t origin);

  // For a new trace. Follows links, and refuses a name that holds anything but a recording. If it
  // holds nothing, it gets an empty one.
  static LiveFile Prepare(const std::filesystem::path& name, uint64_t origin);

  // The live file of the recording at `name`, if it still has one after an attempt to publish it.
  static std::optional<LiveFile> Recover(const std::filesystem::path& name);

  const std::filesystem::path& name() const { return name_; }
  const std::filesystem::path& path() const { return path_; }

  // This trace's header, from either place. Nothing, if neither has it.
  std::optional<FileHeader> Header() const;

  // From Join to Leave, path() is this trace's recording. A forked child inherits that, and a
  // process that ends or calls exec has left.
  void Join();
  void Leave();

  // Moves the live file to its name, unless a process has joined it. Or waits until none has.
  enum class IfInUse : uint8_t { kReturn, kWait };
  void Publish(IfInUse if_in_use = IfInUse::kReturn) const;

 private:
  bool TryToJoin();
  bool IsOurs(const std::optional<FileHeader>& header) const {
    return header && header->origin == origin_;
  }

  std::filesystem::path name_;
  std::filesystem::path path_;
  uint64_t origin_;
  void* membership_ = nullptr;  // A mapping, which keeps a lock without keeping a descriptor.
};

}  // namespace mycudart::trace
