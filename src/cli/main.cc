// The mycudart command.
#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>
#include <numeric>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/nvcc/nvcc.h"
#include "mycudart/version.h"

namespace mycudart::cli {
namespace {

// How many letters have to be added, removed or changed.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < b.size(); ++i) {
      const size_t changed =
          diagonal + (std::tolower(static_cast<unsigned char>(letter)) != b[i] ? 1 : 0);
      diagonal = std::exchange(row[i + 1], std::min({changed, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

void RequireSubcommand(CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return;
    if (!command->get_group().empty()) names.push_back(command->get_name());
  }
  const auto distance = [&](const std::string& name) { return EditDistance(word, name); };
  const std::string nearest = std::ranges::min(names, {}, distance);
  throw Failure(
      Concat("there is no command \"", word, "\". ",
             distance(nearest) <= 2 ? Concat("Did you mean `mycudart ", nearest, "`?")
                                    : Concat("The commands are ", absl::StrJoin(names, ", "),
                                             ". To run a program: mycudart run ", ShellWord(word))),
      2);
}

void AddOtherCommands(CLI::App& app) {
  // Its words are all nvcc's own, and so are never parsed here.
  app.add_subcommand("nvcc", "Run nvcc, but link our runtime and keep the PTX, as --cpu needs");
  for (const auto add : {AddDebug, AddStatus, AddProfile, AddTrace, AddReport, AddInspect,
                         AddDoctor, AddBench, AddManPage})
    add(app);
}

}  // namespace
}  // namespace mycudart::cli

int main(int argc, char** argv) {
  using namespace mycudart::cli;
  try {
    CLI::App app("An open drop-in replacement for NVIDIA's CUDA runtime.", "mycudart");
    app.formatter(std::make_shared<HelpFormatter>());
    app.set_version_flag("--version", "mycudart " MYCUDART_VERSION);
    app.require_subcommand(1);
    AddRun(app);
    const std::string_view command = argc > 1 ? argv[1] : "";
    if (command == "nvcc") BecomeNvcc({argv + 2, argv + argc});
    if (command != "run") AddOtherCommands(app);  // That would delay the program's start.
    if (argc < 2) {
      std::fputs(app.help().c_str(), stderr);
      return 2;
    }
    if (argv[1][0] != '-') RequireSubcommand(app, argv[1]);
    CLI11_PARSE(app, argc, argv);
    return 0;
  } catch (const Failure& failure) {
    Say(failure.what());
    return failure.status();
  } catch (const std::bad_alloc&) {
    Say("out of memory");
    return 1;
  } catch (const std::exception& exception) {
    Say(exception.what());
    return 1;
  }
}
