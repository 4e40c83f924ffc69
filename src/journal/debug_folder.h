// The private folder in which `mycudart debug` and the processes that it watches meet.
#pragma once
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <string>

#include "base/text.h"

namespace mycudart::journal {

// The driver's two files. `process` is a number, or "%p" for the driver to fill in.
std::string DumpIn(const std::string& folder, const auto& process) {
  return Concat(folder, "/", process, ".dump");
}
std::string PipeIn(const std::string& folder, const auto& process) {
  return Concat(folder, "/", process, ".pipe");
}

// Each process sends its journal's descriptor here. The path is empty if it is too long.
inline sockaddr_un SocketIn(const std::string& folder) {
  sockaddr_un address{AF_UNIX, {}};
  const std::string path = folder + "/socket";
  if (path.size() < sizeof address.sun_path) path.copy(address.sun_path, path.size());
  return address;
}

// With dumps on, the driver gives this error for a fault of any kind.
inline constexpr uint64_t kErrorWithDumpsOn = 719;

// Whether `mycudart debug` aborts a process whose calls have returned `fault`, so that the program
// never acts on a wrong error. The driver could do that, but would not print an assertion's text.
inline bool IsAborted(uint64_t fault, const std::string& dump) {
  return fault == kErrorWithDumpsOn || access(dump.c_str(), F_OK) == 0;
}

}  // namespace mycudart::journal
