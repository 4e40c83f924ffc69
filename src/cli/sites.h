// Turns sites into what reports say of them. See symbols/site.h.
#pragma once
#include "cli/native_symbols.h"
#include "cli/site.h"

namespace mycudart::cli {

class Sites {
 public:
  // For a launch, `kernel` is the mangled name, since nvcc's stub is not the place.
  const Site& Describe(const std::string& site, const std::string& kernel = "");

  std::string operator()(const std::string& site, const std::string& kernel = "") {
    return Describe(site, kernel).Label();
  }

  // For the site of a function's address.
  std::string NameFunction(const std::string& site);

 private:
  struct Call {
    std::string file;
    NativeSymbols::Place place;
  };

  std::vector<Call> CallsOf(const std::vector<symbols::Frame>& frames, const std::string& kernel);
  static void AddNative(Site& site, const std::vector<Call>& calls);
  static void AddPython(Site& site, const symbols::Stack& stack);

  NativeSymbols symbols_;
  std::map<std::pair<std::string, std::string>, Site> known_;
};

}  // namespace mycudart::cli
