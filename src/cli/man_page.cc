// The man page, which the build has the command write from its own help.
#include <absl/strings/str_replace.h>

#include <CLI/CLI.hpp>

#include "base/settings.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "mycudart/version.h"

namespace mycudart::cli {
namespace {

// Lines of text, none of which can pass for a request.
std::string AsRoff(const std::string& text) {
  return Concat("\\&", absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", "\n\\&"}}),
                "\n");
}

std::string Item(const std::string& term, const std::string& meaning) {
  return Concat(".TP\n.B\n", AsRoff(term), AsRoff(meaning));
}

std::string DescribeSubcommand(const CLI::App& command) {
  const HelpFormatter help;
  const std::string name = "mycudart " + command.get_name();
  std::string page = Concat(".SS ", name, "\n", AsRoff(command.get_description() + "."), ".PP\n",
                            AsRoff(std::string(Trim(help.make_usage(&command, name)))));
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    page += Item(
        help.make_option_name(option, option->get_positional()) + help.make_option_opts(option),
        option->get_description());
  }
  return command.get_footer().empty()
             ? page
             : Concat(page, ".PP\n.nf\n", AsRoff(command.get_footer()), ".fi\n");
}

std::string ManPage(const CLI::App& app) {
  std::string page = Concat(".TH MYCUDART 1 \"\" \"mycudart " MYCUDART_VERSION "\"\n",
                            ".SH NAME\nmycudart \\- run, debug and profile CUDA programs\n",
                            ".SH SYNOPSIS\n.B mycudart\n.I command\n[options] [arguments]\n",
                            ".SH DESCRIPTION\n", AsRoff(app.get_description()), ".SH COMMANDS\n");
  const auto is_listed = [](const CLI::App* command) { return !command->get_group().empty(); };
  for (const CLI::App* command : app.get_subcommands(is_listed))
    page += DescribeSubcommand(*command);
  page += ".SH ENVIRONMENT\n";
  for (const Setting* setting : settings::kAll)
    page += Item(setting->name, Concat("Sets ", setting->purpose, " (", setting->allowed, ")."));
  return page + ".SH SEE ALSO\nThe manual, in share/doc/mycudart under the same prefix.\n";
}

}  // namespace

void AddManPage(CLI::App& app) {
  app.add_subcommand("man-page")->group("")->callback([&app] {
    std::fputs(ManPage(app).c_str(), stdout);
  });
}

}  // namespace mycudart::cli
