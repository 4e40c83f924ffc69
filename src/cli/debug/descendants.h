#pragma once
#include <sys/types.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

namespace mycudart::cli {

// Children before grandchildren. Those that have ended, and only wait to be reaped, are left out.
inline std::vector<pid_t> DescendantsOf(pid_t ancestor) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    pid_t process = 0;
    pid_t parent = 0;
    char state = 'Z';
    std::string line;  // "pid (name) state parent ...", where the name may hold anything.
    if (!(std::istringstream(entry.path().filename()) >> process)) continue;
    std::getline(std::ifstream(entry.path() / "stat"), line, '\0');
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
    if (state != 'Z') children.emplace(parent, process);
  }
  std::vector<pid_t> found = {ancestor};
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace mycudart::cli
