// The subcommands, and how they report trouble.
#pragma once
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>

#include "base/text.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace mycudart::trace {
struct View;
}

namespace mycudart::cli {

void AddBench(CLI::App& app);
void AddDebug(CLI::App& app);
void AddDoctor(CLI::App& app);
void AddInspect(CLI::App& app);
void AddManPage(CLI::App& app);
void AddProfile(CLI::App& app);
void AddRun(CLI::App& app);
void AddStatus(CLI::App& app);
void AddTrace(CLI::App& app);
void AddReport(CLI::App& app);

// The options that `trace`, `profile` and `report` share.
void AddViewOptions(CLI::App& command, trace::View& view);

// An option whose value is a time, which `set` gets in seconds.
CLI::Option* AddTimeOption(CLI::App& command, const std::string& name,
                           std::function<void(double)> set, const std::string& help);

// -o, whose value may have the placeholders of output/name.h.
CLI::Option* AddOutputOption(CLI::App& command, std::string& file, const std::string& help);

// Ends the command with one line on stderr.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, int status = 1)
      : std::runtime_error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// For the result of a system call.
inline int OrFail(int result, std::string_view what) {
  if (result < 0) throw Failure(Concat("cannot ", what, ": ", std::strerror(errno)));
  return result;
}

inline void Say(std::string_view message) {
  std::fprintf(stderr, "mycudart: %s\n", Printable(message).c_str());
}

}  // namespace mycudart::cli
