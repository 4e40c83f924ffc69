#include "cli/program.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <regex>
#include <sstream>

#include "base/missing_import.h"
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

// Variables to set, by name.
using Environment = std::map<std::string, std::string>;

void Extend(Environment& environment, const char* variable, const std::string& item,
            bool at_front) {
  std::string& list = environment.try_emplace(variable, std::getenv(variable) ?: "").first->second;
  list = list.empty() ? item : at_front ? item + ":" + list : list + ":" + item;
}

void Apply(const Environment& environment) {
  for (const auto& [variable, value] : environment) setenv(variable.c_str(), value.c_str(), 1);
}

void Preload(Environment& environment, const fs::path& library) {
  if (!fs::exists(library))
    throw Failure(Concat(library.native(), " is missing: install mycudart again"));
  // LD_PRELOAD splits at spaces. A whole path is better where it works, since programs that start
  // others often replace LD_LIBRARY_PATH.
  Extend(environment, "LD_PRELOAD",
         library.native().find(' ') == std::string::npos ? library : library.filename(),
         /*at_front=*/false);
}

Environment SearchingFirst(const fs::path& folder) {
  if (folder.native().find_first_of(":;$") != std::string::npos) {
    throw Failure(Concat("the dynamic linker cannot search ", folder.native(),
                         ": install mycudart under a path without ':', ';' or '$'"));
  }
  Environment environment;
  Extend(environment, "LD_LIBRARY_PATH", folder, /*at_front=*/true);
  return environment;
}

// A script's needs are unknown, and a program may start others. So all versions are preloaded, and
// each symbol's version leads to the right one. The program's own comes first, for symbols without.
Environment WithOurRuntime(const image::Linkage& linkage) {
  const fs::path folder = PrivateFolder();
  std::vector<int> majors = InstalledMajors();
  if (majors.empty())
    throw Failure(Concat(folder.native(), " has no runtime: install mycudart again"));
  std::ranges::stable_partition(
      majors, [&](int number) { return number == image::MajorOfRuntime(linkage.shared); });
  Environment environment = SearchingFirst(folder);
  // Or a program that was built with AddressSanitizer would refuse to start.
  Extend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", /*at_front=*/true);
  for (const int number : majors) {
    Preload(environment, folder / Concat("libmycudart_preload.so.", number));
    // The alias keeps NVIDIA's file out of the process. It goes by a name of our own here, because
    // a program's rpath could lead "libcudart.so.13" to NVIDIA's.
    Preload(environment, folder / Concat("libmycudart_alias.so.", number));
  }
  Preload(environment, folder / "libmycudart_loader.so");
  return environment;
}

// As `ldd -r` does, has the dynamic linker bind all of a program's and its libraries' imports, and
// run none of their code. Returns what it says.
std::string TryLinking(const std::string& program, const Environment& environment) {
  std::string command = "LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1";
  for (const auto& [variable, value] : environment)
    command += Concat(" ", variable, "=", ShellWord(value));
  // By its real path, from which $ORIGIN is taken.
  command += Concat(" /lib64/ld-linux-x86-64.so.2 ", ShellWord(fs::canonical(program)), " 2>&1");
  // NOLINTNEXTLINE(bugprone-command-processor): each word is quoted.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  std::string output;
  for (int c = 0; pipe && (c = std::fgetc(pipe.get())) != EOF;) output += static_cast<char>(c);
  return output;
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

std::vector<int> InstalledMajors() {
  std::vector<int> majors;
  for (const int number : {13, 12}) {
    if (fs::exists(PrivateFolder() / Concat("libmycudart_preload.so.", number)))
      majors.push_back(number);
  }
  return majors;
}

std::string WhatOurRuntimeLacks(const std::string& program, const image::Linkage& linkage) {
  const std::vector<int> majors = InstalledMajors();
  const int wanted = image::MajorOfRuntime(linkage.shared);
  if (!linkage.shared.empty() && std::ranges::count(majors, wanted) == 0) {
    return Concat(program, " needs ", linkage.shared, ", and mycudart is not installed for CUDA ",
                  wanted);
  }
  if (!linkage.dynamic) return {};
  const auto missing = FindMissingImport(TryLinking(Locate(program), WithOurRuntime(linkage)));
  const bool is_ours = missing && std::ranges::count(majors, missing->major) != 0;
  return is_ours ? missing->Describe(program) : "";
}

std::string ShellWord(const std::string& text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("+-./_", c) != nullptr;
  };
  return std::ranges::all_of(text, plain)
             ? text
             : Concat("'", std::regex_replace(text, std::regex("'"), "'\\''"), "'");
}

fs::path PrivateFolder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/mycudart";
}

void SearchFirst(const fs::path& folder) { Apply(SearchingFirst(folder)); }

void PreloadRuntime(const image::Linkage& linkage) { Apply(WithOurRuntime(linkage)); }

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
