// Where in the program a call was made: a short stack, as text that a journal or a recording holds.
// Only the command can turn its native frames into lines. docs/trace-format.md has the format.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace mycudart::symbols {

struct Frame {
  std::string file;      // The program or a shared library.
  uint64_t address = 0;  // Of the call, as the file was linked.
};

struct PythonFrame {
  std::string file;
  uint64_t line = 0;
  std::string function;
  bool is_users = false;
};

// Both lists begin with the innermost frame, and the native ones lie inside the Python ones.
struct Stack {
  std::string line;  // In Python: "train.py:88", or a phrase that says why there is none.
  std::vector<Frame> native;
  std::vector<PythonFrame> python;
};

std::string SiteOf(const Stack& stack);
Stack StackOf(const std::string& site);

// Stack::line, which takes no parsing.
inline std::string PythonLineOf(const std::string& site) { return site.substr(0, site.find('\0')); }

}  // namespace mycudart::symbols
