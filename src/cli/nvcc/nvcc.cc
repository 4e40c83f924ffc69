#include "cli/nvcc/nvcc.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "base/settings.h"
#include "cli/folders.h"
#include "cli/run/child.h"
#include "cli/run/cpu_device.h"
#include "cli/run/program.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

// A toolkit's comes before that of PyPI, which is in the active environment or beside our wheel.
fs::path FindNvcc() {
  std::vector<fs::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable)) folders.push_back(fs::path(root) / "bin");
  }
  for (const std::string& folder :
       std::vector<std::string>(absl::StrSplit(std::getenv("PATH") ?: "", ':')))
    folders.emplace_back(folder);
  folders.emplace_back("/usr/local/cuda/bin");
  std::vector<fs::path> prefixes = {std::getenv("VIRTUAL_ENV") ?: "",
                                    std::getenv("CONDA_PREFIX") ?: ""};
  for (fs::path above = PrivateFolder(); above.has_relative_path(); above = above.parent_path())
    prefixes.push_back(above);
  for (const fs::path& prefix : prefixes) {
    std::error_code absent;
    for (const fs::path& python : fs::directory_iterator(prefix / "lib", absent))
      folders.push_back(python / "site-packages/nvidia/cu13/bin");
  }
  for (const fs::path& folder : folders) {
    if (folder.is_absolute() && access((folder / "nvcc").c_str(), X_OK) == 0)
      return fs::canonical(folder / "nvcc");
  }
  throw Failure(
      "nvcc was not found. Set CUDA_HOME to a toolkit, or install the compiler alone: "
      "pip install 'cuda-toolkit[nvcc,cudart,cccl]'",
      127);
}

std::string MajorOf(const fs::path& nvcc) {
  const std::string version = OutputOf(Concat(ShellWord(nvcc.native()), " --version"));
  const size_t release = version.find("release ");
  if (release == std::string::npos)
    throw Failure(Concat(nvcc.native(), " does not say its version"));
  return version.substr(release + 8, version.find('.', release) - release - 8);
}

fs::path OwnFolderFor(std::string_view purpose, const fs::path& file) {
  const fs::path cache = CacheFolder();
  if (!cache.is_absolute()) throw Failure("neither HOME nor XDG_CACHE_HOME names a folder");
  fs::path folder = cache / Concat(purpose, "-", std::hash<std::string>()(file));
  fs::create_directories(folder);
  return folder;
}

// A folder in which each name of NVIDIA's runtime is a linker script that names ours. So it also
// serves a build that asks for the runtime itself, as CMake does.
fs::path RedirectRuntime(const fs::path& runtime) {
  fs::path folder = OwnFolderFor("link", runtime);
  for (const char* name : {"libcudart.so", "libcudart_static.a"}) {
    if (fs::exists(folder / name)) continue;
    const fs::path draft = folder / Concat(name, ".", getpid());
    if (!(std::ofstream(draft) << "INPUT(\"" << runtime.native() << "\")\n" << std::flush))
      throw Failure(Concat("cannot write ", draft.native()));
    fs::rename(draft, folder / name);
  }
  return folder;
}

// The options that add PTX wherever these ask for machine code alone.
std::set<std::string> OptionsForPtx(const std::vector<std::string>& arguments) {
  std::set<std::string> options;
  std::string architecture;
  bool has_code = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string_view value = arguments[i];
    const std::string_view name = TakeUntil(value, '=');
    if (value.empty() && i + 1 < arguments.size()) value = arguments[i + 1];
    // These make one file of one kind.
    if (name == "-cubin" || name == "--cubin" || name == "-ptx" || name == "--ptx") return {};
    if (name == "-arch" || name == "--gpu-architecture") architecture = value;
    has_code |= name == "-code" || name == "--gpu-code";
    if ((name != "-gencode" && name != "--generate-code") || !value.starts_with("arch=")) continue;
    const std::string_view virtual_gpu = TakeUntil(value, ',').substr(5);
    if (!HasAny(value, {virtual_gpu}))
      options.insert(Concat("-gencode=arch=", virtual_gpu, ",code=", virtual_gpu));
  }
  if (has_code && architecture.starts_with("compute_")) options.insert("-code=" + architecture);
  return options;
}

}  // namespace

void BecomeNvcc(const std::vector<std::string>& arguments) {
  const fs::path nvcc = FindNvcc();
  const std::string major = MajorOf(nvcc);
  const fs::path libraries = PrivateFolder().parent_path();
  const fs::path runtime = libraries / ("libmycudart.so." + major);
  if (!fs::exists(runtime))
    throw Failure(
        Concat(nvcc.native(), " is of CUDA ", major, ", for which mycudart is not installed"));
  std::vector<std::string> command = {nvcc};
  // The device linker needs no runtime, and would warn of the scripts.
  if (std::ranges::count(arguments, "-dlink") + std::ranges::count(arguments, "--device-link") == 0)
    command.push_back("-L" + RedirectRuntime(runtime).native());
  // PyPI's nvcc does not know its own libraries' folder.
  command.push_back("-L" + (nvcc.parent_path().parent_path() / "lib").native());
  // nvcc splits this value unless it is quoted.
  command.insert(command.end(), {"-Xlinker", Concat("\"-rpath=", libraries.native(), "\"")});
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::ranges::copy(OptionsForPtx(arguments), std::back_inserter(command));
  Become(command);
}

std::vector<std::string> CompileIfSource(std::vector<std::string> command) {
  const fs::path source = command.front();
  if (!EqualsIgnoreCase(source.extension().native(), ".cu")) return command;
  if (!fs::is_regular_file(source))
    throw Failure(Concat("there is no file ", source.native()), 127);
  const fs::path program = OwnFolderFor("program", fs::canonical(source)) / source.stem();
  const std::string draft = Concat(program.native(), ".", getpid());
  std::vector<std::string> arguments = {"-x", "cu", source, "-lineinfo", "-g", "-o", draft};
  if (IsCpuDeviceChosen())
    arguments.push_back(Concat("-arch=compute_", std::ranges::min(CpuArchitectures())));
  const int status = Child([&] { BecomeNvcc(arguments); }).Wait();
  if (status != 0) throw Failure(Concat(source.native(), " could not be compiled"), status);
  fs::rename(draft, program);
  command.front() = program;
  return command;
}

}  // namespace mycudart::cli
