// What reports say of a place in the program.
#pragma once
#include <string>
#include <vector>

#include "symbols/python_stack.h"

namespace mycudart::cli {

// Any of its texts may be unknown, and is then empty.
struct Site {
  // The line, and the innermost frame too if the line says little, as with a trainer's or that of
  // backward().
  std::string Label() const;

  // The frames that tell the story, the innermost first: "in f at a.py:3", "from g at b.py:9".
  // The line's own is left out if it is the first.
  std::vector<std::string> ShortStack() const;

  std::string line{};  // The user's: "train.py:88", "main at app.cu:12", or "main".
  bool is_python = false;

  // "forward at model.py:12", the innermost first. The first `inner` of them lie inside the line.
  std::vector<std::string> stack{};
  size_t inner = 0;

  std::string node{};       // Of autograd.
  std::string operation{};  // The library's function that has made the call, if the user has not.
  std::string pool{};       // Whose pool has made it.
  symbols::Activity activity = symbols::Activity::kNone;
  std::string library{};  // Whose activity that is.
};

}  // namespace mycudart::cli
