// The functions and source lines of native frames, from their files.
#pragma once
#include <map>
#include <memory>

#include "symbols/site.h"

struct Dwfl;

namespace mycudart::cli {

// A path, or a "path:line", relative to the current folder if it lies in that.
std::string ShortenPath(const std::string& path);

// As in the source, without its parameters.
std::string FunctionName(const std::string& mangled);

class NativeSymbols {
 public:
  struct Place {
    std::string function;   // Empty if the file is stripped.
    std::string qualified;  // The same in full, with its namespaces.
    std::string line;       // Empty without debug information.
  };

  // The innermost first, if functions were inlined there.
  const std::vector<Place>& Resolve(const symbols::Frame& frame);

 private:
  struct Symbol {
    uint64_t start;
    uint64_t size;
    const char* name;
  };

  struct File {
    explicit File(const std::string& path);
    std::vector<Place> Resolve(uint64_t address) const;

    std::shared_ptr<Dwfl> session;
    std::vector<Symbol> functions;  // By address. libdw would search all of them for each frame.
    std::map<uint64_t, std::vector<Place>> resolved;
  };

  std::map<std::string, File> files_;
};

}  // namespace mycudart::cli
