#include "cli/program.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "cli/mapped_file.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

std::string Locate(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  std::istringstream folders(std::getenv("PATH") ?: "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path path = fs::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return path;
  }
  return {};
}

void Prepend(const char* variable, const std::string& item) {
  const std::string rest = std::getenv(variable) ?: "";
  setenv(variable, (rest.empty() ? item : item + ":" + rest).c_str(), 1);
}

}  // namespace

// Not a positional option: CLI11 would read "[1,2]" in one as a list.
void TakeProgram(CLI::App& subcommand,
                 std::function<void(const std::vector<std::string>&)> action) {
  subcommand.prefix_command();
  subcommand.get_parent()->prefix_command();  // Which gets what follows "--".
  subcommand.callback([&subcommand, action = std::move(action)] {
    std::vector<std::string> command = subcommand.get_parent()->remaining(/*recurse=*/true);
    if (!command.empty() && command.front() == "--") command.erase(command.begin());
    const std::string& name = subcommand.get_name();
    if (command.empty())
      throw Failure(Concat(name, " needs a program: mycudart ", name, " [--] PROGRAM ARGS"), 2);
    if (command.front().starts_with('-'))
      throw Failure(Concat(name, " has no option ", command.front()), 2);
    action(command);
  });
}

image::Linkage LinkageOf(const std::string& name) try {
  const MappedFile file(Locate(name));
  return image::ReadLinkage(image::ElfFile(file.bytes()));
} catch (const std::runtime_error&) {
  return {};  // Running it will tell what is wrong, if anything is.
}

void PreloadRuntime() {
  const fs::path folder =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/mycudart";
  if (folder.native().find_first_of(":;$") != std::string::npos) {
    throw Failure(Concat("the dynamic linker cannot search ", folder.native(),
                         ": install mycudart under a path without ':', ';' or '$'"));
  }
  Prepend("LD_LIBRARY_PATH", folder);
  // The alias keeps NVIDIA's file out of the process. It goes by a name of our own here, because a
  // program's rpath could lead "libcudart.so.13" to NVIDIA's.
  for (const char* name : {"libmycudart_alias.so", "libmycudart_preload.so"}) {
    const fs::path library = folder / name;
    if (!fs::exists(library))
      throw Failure(Concat(library.native(), " is missing: install mycudart again"));
    // LD_PRELOAD splits at spaces. A whole path is better where it works, since programs that start
    // others often replace LD_LIBRARY_PATH.
    Prepend("LD_PRELOAD",
            library.native().find(' ') == std::string::npos ? library.native() : name);
  }
}

void Become(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  // The statuses that a shell would give.
  throw Failure(Concat("cannot run ", command[0], ": ", std::strerror(error)),
                error == ENOENT ? 127 : 126);
}

}  // namespace mycudart::cli
