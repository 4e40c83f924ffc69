// A recording is written under a name of its own, NAME.ORIGIN.live, and renamed at the end.
//
// Emptying a mapped file kills whoever writes to it next, with SIGBUS, so it keeps away from the
// name that the user knows. The last process to leave renames it, and one that joins later takes it
// back. If the last one is killed, whoever next looks for that name renames it.
#pragma once
#include <filesystem>
#include <memory>
#include <optional>

#include "trace/format/recording.h"

namespace mycudart::trace {

// Nothing, unless the file starts as a recording does.
std::optional<FileHeader> ReadFileHeader(const std::filesystem::path& path);

// Where the recording of that name is: there, or in a live file if it is still being written.
std::filesystem::path FindRecording(const std::filesystem::path& name);

// For a new trace. Follows links, and refuses a name that holds anything but a recording. Throws
// std::runtime_error, as does the rest of this file.
std::filesystem::path CheckName(const std::filesystem::path& name);

class LiveFile {
 public:
  // `name` is no link. `origin` is the trace's, and tells its recording from any other.
  LiveFile(std::filesystem::path name, uint64_t origin);

  const std::filesystem::path& path() const { return path_; }

  // This trace's header, from either place. Nothing, if neither has it.
  std::optional<FileHeader> Header() const;

  // Opens this trace's recording. The first to do that removes an older recording of that name.
  std::unique_ptr<Recording> Open() const;

  // Gives the recording its name, unless a process is still recording.
  void Publish() const;

 private:
  bool IsOurs(const std::filesystem::path& path) const;
  bool Create() const;

  std::filesystem::path name_;
  std::filesystem::path path_;
  uint64_t origin_;
};

}  // namespace mycudart::trace
