// mycudart inspect
#include <CLI/CLI.hpp>
#include <map>
#include <memory>

#include "cli/commands.h"
#include "cli/inspect/inspection.h"
#include "cli/memory_reserve.h"

namespace mycudart::cli {
namespace {

constexpr int kCannotRun = 1;
constexpr int kTrouble = 2;

struct InspectOptions {
  std::vector<std::string> files;
  std::optional<std::string> sm;
  std::optional<std::string> folder;
  bool images_only = false;
  bool mangled = false;
  bool json = false;
};

class Inspector {
 public:
  explicit Inspector(const InspectOptions& options) : options_(options) {
    if (!options.sm) return;
    gpu_ = image::ParseArchitecture(*options.sm);
    if (!gpu_) {
      throw Failure(Concat("--sm takes a GPU's architecture, such as 90, 9.0 or sm_90, not \"",
                           *options.sm, "\""),
                    kTrouble);
    }
  }

  // One bad file does not keep the others from being listed. Returns the exit status.
  int InspectAll() {
    for (const std::string& path : options_.files) {
      try {
        Inspect(path);
      } catch (const image::Malformed& damage) {
        Complain(path, Concat(path, ": cannot be read: ", damage.what()));
      } catch (const Failure& failure) {
        Complain(path, failure.what());
      } catch (const std::bad_alloc&) {
        Complain(path, Concat(path, ": out of memory. Allow more, or list less with --images"));
      } catch (const std::exception& exception) {
        Complain(path, Concat(path, ": ", exception.what()));
      }
    }
    if (options_.json) std::fputs("\n]\n", stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Failure(Concat("cannot write the listing: ", std::strerror(errno)), kTrouble);
    }
    return status_;
  }

 private:
  void Inspect(const std::string& path) {
    const MemoryReserve reserve;
    const Inspection inspection(path, gpu_);
    const Detail detail{.kernels = !options_.images_only, .demangle = !options_.mangled};
    // Printed whole or not at all, so that a damaged file gets its one line and no more.
    std::string listing = options_.json ? AsJson(inspection, detail) : AsText(inspection, detail);
    if (options_.folder) {
      const size_t count = Extract(inspection, *options_.folder, UniqueStem(path), options_.files);
      if (!options_.json) {
        listing += Concat("\nImages written to ", Printable(*options_.folder), ": ", count, "\n");
      }
    }
    Print(listing);
    constexpr int kStatuses[] = {0, kCannotRun, kTrouble, kTrouble};
    if (gpu_) status_ = std::max(status_, kStatuses[static_cast<int>(inspection.Conclude())]);
  }

  void Complain(const std::string& path, const std::string& message) {
    std::fflush(stdout);
    Say(message);
    if (options_.json) Print(ErrorAsJson(path, message));
    status_ = kTrouble;
  }

  void Print(const std::string& listing) {
    const bool first = !std::exchange(printed_, true);
    std::fputs(options_.json ? (first ? "[\n" : ",\n") : (first ? "" : "\n"), stdout);
    std::fwrite(listing.data(), 1, listing.size(), stdout);
  }

  // a/kernels.o and b/kernels.o must not overwrite each other's images.
  std::string UniqueStem(const std::string& path) {
    const std::string name = std::filesystem::path(path).filename();
    const int uses = ++stems_[name];
    return uses == 1 ? name : Concat(name, "~", uses);
  }

  const InspectOptions& options_;
  std::optional<int> gpu_;
  std::map<std::string, int> stems_;
  bool printed_ = false;
  int status_ = 0;
};

}  // namespace

void AddInspect(CLI::App& app) {
  CLI::App* inspect = app.add_subcommand("inspect", "List the device code in files, without a GPU");
  const auto options = std::make_shared<InspectOptions>();
  inspect
      ->add_option("FILE", options->files,
                   "Executables, libraries, objects, archives, fat binaries, cubins or PTX")
      ->required();
  inspect->add_option("--sm", options->sm, "Say what would run on this GPU: 90, 9.0 or sm_90")
      ->type_name("ARCH");
  inspect->add_flag("--images", options->images_only, "List images without their kernels");
  inspect->add_flag("--mangled", options->mangled, "Leave kernels' names mangled");
  inspect->add_flag("--json", options->json, "Write JSON");
  inspect
      ->add_option("--extract", options->folder,
                   "Write the images there; with --sm, those that run")
      ->type_name("FOLDER");
  inspect->footer(
      "The exit status is 1 if some kernel cannot run on the GPU of --sm, and 2 if a file is\n"
      "unreadable, has no device code, or cannot be judged for that GPU.\n\n"
      "Examples:\n"
      "  mycudart inspect ./app\n"
      "  mycudart inspect --images --sm 90 libkernels.so\n"
      "  mycudart inspect --json kernels.o | jq '.. | .registers? // empty'\n"
      "  mycudart inspect --images --extract images ./app");
  inspect->callback([options] {
    if (const int status = Inspector(*options).InspectAll()) throw CLI::RuntimeError(status);
  });
}

}  // namespace mycudart::cli
