// How --help and the man page spell what CLI11 has no notation for.
#pragma once
#include <absl/strings/str_replace.h>

#include <CLI/CLI.hpp>

#include "base/text.h"

namespace mycudart::cli {

class HelpFormatter : public CLI::Formatter {
 public:
  // A program is no positional option. See TakeProgram.
  std::string make_usage(const CLI::App* command, std::string name) const override {
    std::string usage = Formatter::make_usage(command, std::move(name));
    if (command->get_parent() == nullptr || !command->get_prefix_command()) return usage;
    return Concat(usage.substr(0, usage.find_last_not_of('\n') + 1), " [--] PROGRAM [ARGS...]\n");
  }

  std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
    return absl::StrReplaceAll(Formatter::make_option_name(option, is_positional),
                               {{"{sm_90}", "[=GPUS]"}});
  }
};

}  // namespace mycudart::cli
