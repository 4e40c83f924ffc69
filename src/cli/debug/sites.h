// Turns the journal's sites into source lines.
#pragma once
#include <map>
#include <memory>
#include <string>

#include "journal/site.h"

struct Dwfl;

namespace mycudart::cli {

// A path, or a "path:line", relative to the current folder if it lies in that.
std::string ShortenPath(const std::string& path);

class Sites {
 public:
  // "train.py:88", "main at app.cu:12", or without debug information "main". See DescribeSite.
  std::string operator()(const std::string& site, const std::string& kernel = "");

 private:
  struct Place {
    std::string function;  // Demangled.
    std::string line;
  };

  // The innermost first, if functions were inlined there.
  std::vector<Place> Resolve(const journal::Frame& frame);
  std::string FindCaller(const std::string& site, const std::string& kernel);

  std::map<std::string, std::shared_ptr<Dwfl>> files_;
  std::map<std::pair<std::string, std::string>, std::string> known_;
};

}  // namespace mycudart::cli
