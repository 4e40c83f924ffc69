// The kinds of option that several subcommands have.
#include <CLI/CLI.hpp>

#include "base/seconds.h"
#include "cli/commands.h"
#include "output/name.h"

namespace mycudart::cli {

CLI::Option* AddTimeOption(CLI::App& command, const std::string& name,
                           std::function<void(double)> set, const std::string& help) {
  const auto parse = [name, set = std::move(set)](const std::string& text) {
    const std::optional<double> seconds = ParseSeconds(text);
    if (!seconds) throw Failure(Concat(name, " takes ", kTimeExamples, ", not \"", text, "\""), 2);
    set(*seconds);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("TIME");
}

CLI::Option* AddOutputOption(CLI::App& command, std::string& file, const std::string& help) {
  const auto expand = [&file](const std::string& pattern) {
    file = ExpandOutputName(pattern);
    if (file.empty()) throw Failure("--output needs a name", 2);
  };
  return command
      .add_option_function<std::string>(
          "-o,--output", expand,
          help + ". %p is the process's id, and %q{NAME} an environment variable")
      ->type_name("FILE");
}

}  // namespace mycudart::cli
