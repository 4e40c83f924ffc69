// The name of a file that several processes would otherwise share, as under mpirun or srun.
#pragma once
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "base/text.h"

namespace mycudart {

// Replaces %p with this process's id, %q{NAME} with that environment variable, and %% with %.
// Throws std::runtime_error if the variable is not set.
inline std::string ExpandOutputName(std::string_view pattern) {
  std::string name;
  for (std::string_view rest = pattern; !rest.empty();) {
    size_t taken = 2;
    if (rest.starts_with("%p")) {
      name += Concat(getpid());
    } else if (const size_t end = rest.starts_with("%q{") ? rest.find('}') : 0; end != 0) {
      if (end == std::string_view::npos) throw std::runtime_error(Concat(pattern, " lacks a }"));
      const std::string variable(rest.substr(3, end - 3));
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr)
        throw std::runtime_error(
            Concat(pattern, " needs the variable ", variable, ", which is not set"));
      name += value;
      taken = end + 1;
    } else {
      name += rest.front();
      taken = rest.starts_with("%%") ? 2 : 1;
    }
    rest.remove_prefix(taken);
  }
  return name;
}

}  // namespace mycudart
