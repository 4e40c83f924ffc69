// The cubins in a core dump, which have the addresses at which they were loaded.
#pragma once
#include <string>
#include <vector>

#include "image/bytes.h"

namespace mycudart::dump {

class Code {
 public:
  // One that cannot be read is passed over. The bytes must outlive this object.
  void Add(image::Bytes cubin);

  // The kernel that the instruction belongs to, or else its device function. It may be empty.
  std::string FunctionAt(uint64_t pc) const;

  bool IsInCalledFunction(uint64_t pc) const;

  // See Stop::lines. None without line information.
  std::vector<std::string> LinesAt(uint64_t pc) const;

 private:
  struct Function {
    uint64_t start;
    uint64_t size;
    bool is_kernel;
    std::string_view name;
    image::Bytes cubin;
  };
  const Function* Find(uint64_t pc) const;

  std::vector<Function> functions_;
};

}  // namespace mycudart::dump
