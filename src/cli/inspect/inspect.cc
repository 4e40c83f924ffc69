// mycudart inspect
#include <CLI/CLI.hpp>
#include <map>
#include <memory>

#include "cli/commands.h"
#include "cli/inspect/memory_reserve.h"
#include "cli/inspect/output.h"
#include "cli/inspect/package.h"
#include "cli/mapped_file.h"

namespace mycudart::cli {
namespace {

constexpr int kCannotRun = 1;
constexpr int kTrouble = 2;

struct InspectOptions {
  std::vector<std::string> files;
  std::optional<std::string> sm;
  std::optional<std::string> folder;
  std::optional<std::string> since;
  bool sizes = false;
  bool all = false;
  bool images_only = false;
  bool mangled = false;
  bool json = false;
};

class Inspector {
 public:
  explicit Inspector(const InspectOptions& options)
      : options_(options),
        detail_{.kernels = !options.images_only,
                .demangle = !options.mangled,
                .all_rows = options.all} {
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
    if (const auto& old = options_.since) Attempt(*old, [&] { before_ = Measure(*old); });
    if (before_ || !options_.since) {
      for (const std::string& path : options_.files) Attempt(path, [&] { Inspect(path); });
    }
    if (options_.json) std::fputs("\n]\n", stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Failure(Concat("cannot write the listing: ", std::strerror(errno)), kTrouble);
    }
    return status_;
  }

 private:
  void Attempt(const std::string& path, const std::function<void()>& work) {
    std::string message;
    try {
      const MemoryReserve reserve;
      return work();
    } catch (const image::Malformed& damage) {
      message = Concat(path, ": cannot be read: ", damage.what());
    } catch (const Failure& failure) {
      message = failure.what();
    } catch (const std::bad_alloc&) {
      message = Concat(path, ": out of memory. Allow more, or list less with --images");
    } catch (const std::exception& exception) {
      message = Concat(path, ": ", exception.what());
    }
    Complain(message);
    if (options_.json) Print(ErrorAsJson(path, message));
  }

  void Inspect(const std::string& path) {
    if (options_.sizes || before_) {
      const Sizes sizes = Measure(path);
      const Sizes* before = before_ ? &*before_ : nullptr;
      Print(options_.json ? AsJson(sizes, before, detail_) : AsText(sizes, before, detail_));
    } else if (const std::optional<Packaging> packaging = PackagingOf(path)) {
      ListPackage(path, *packaging);
    } else {
      ListFile(path);
    }
  }

  void ListFile(const std::string& path) {
    const MappedFile file(path);
    const Inspection inspection(path, file.bytes(), gpu_);
    inspection.RequireCode();
    // Printed whole or not at all, so that a damaged file gets its one line and no more.
    std::string listing = options_.json ? AsJson(inspection, detail_) : AsText(inspection, detail_);
    if (options_.folder) {
      const size_t count = Extract(inspection, *options_.folder, UniqueStem(path), options_.files);
      if (!options_.json) {
        listing += Concat("\nImages written to ", Printable(*options_.folder), ": ", count, "\n");
      }
    }
    Print(listing);
    if (gpu_) Conclude(inspection.Conclude());
  }

  void ListPackage(const std::string& path, Packaging packaging) {
    PackageVerdict verdict{path, gpu_.value_or(0), {}, {}};
    std::vector<std::string> json;
    const std::string stem = UniqueStem(path);
    size_t number = 0;
    const auto visit = [&](const PackageFile& file) {
      verdict.NoteName(file.name, packaging == Packaging::kZip);
      const Inspection inspection(file.path, file.bytes, gpu_);
      if (!inspection.HasCode() && inspection.kept_as_data == 0) return;
      std::string listing = options_.json ? AsJson(inspection, detail_)
                            : gpu_        ? ""
                                          : AsText(inspection, detail_);
      const std::string numbered = Concat(stem, ".", ++number);  // A member's name is not safe.
      if (options_.folder) {
        const size_t count = Extract(inspection, *options_.folder, numbered, options_.files);
        if (!options_.json) {
          listing += Printable(Concat("Images of ", file.name, " written to ", *options_.folder,
                                      "/", numbered, ".*: ", count)) +
                     "\n";
        }
      }
      if (gpu_) verdict.Add(file.name, inspection);
      if (options_.json) {
        json.push_back(std::move(listing));
      } else if (!listing.empty()) {
        Print(listing);
      }
    };
    const auto complain = [&](const std::string& file, const std::string& message) {
      Complain(message);
      json.push_back(ErrorAsJson(file, message));
      ++verdict.unreadable;
    };
    ForEachFile(path, {visit, complain, options_.folder});
    if (!options_.json && !gpu_) {
      for (const std::string& driver : verdict.drivers) Print(DescribeBundledDriver(driver));
    }
    if (number == 0 && verdict.drivers.empty()) throw NoCodeIn(path, packaging, verdict.unreadable);
    if (options_.json) Print(AsJson(path, Name(packaging), json, gpu_ ? &verdict : nullptr));
    if (gpu_ && !options_.json) Print(AsText(verdict, detail_));
    if (gpu_) Conclude(verdict.Conclude());
  }

  Sizes Measure(const std::string& path) {
    Sizes sizes;
    sizes.path = path;
    const std::optional<Packaging> packaging = PackagingOf(path);
    if (!packaging) {
      const MappedFile file(path);
      const Inspection inspection(path, file.bytes(), std::nullopt);
      sizes.format = Name(inspection.code.format);
      sizes.Add(std::filesystem::path(path).filename(), file.bytes().size(), inspection,
                detail_.kernels);
      if (sizes.targets.empty()) inspection.RequireCode();
      return sizes;
    }
    sizes.format = Name(*packaging);
    sizes.is_package = true;
    if (packaging == Packaging::kZip) sizes.zip_size = std::filesystem::file_size(path);
    const auto visit = [&](const PackageFile& file) {
      sizes.Add(file.name, file.size, {file.path, file.bytes, std::nullopt}, detail_.kernels);
    };
    const auto complain = [&](const std::string&, const std::string& message) {
      Complain(message);
      ++sizes.unreadable;
    };
    ForEachFile(path, {visit, complain, std::nullopt});
    if (sizes.targets.empty()) throw NoCodeIn(path, *packaging, sizes.unreadable);
    return sizes;
  }

  static Failure NoCodeIn(const std::string& path, Packaging packaging, size_t unreadable) {
    return Failure(Concat(path, ": no device code in ", unreadable != 0 ? "the rest of " : "",
                          "this ", Name(packaging)));
  }

  void Conclude(Conclusion conclusion) {
    constexpr int kStatuses[] = {0, kCannotRun, kTrouble, kTrouble};
    status_ = std::max(status_, kStatuses[static_cast<int>(conclusion)]);
  }

  void Complain(const std::string& message) {
    std::fflush(stdout);
    Say(message);
    status_ = kTrouble;
  }

  void Print(const std::string& listing) {
    const bool first = !std::exchange(printed_, true);
    std::fputs(options_.json ? (first ? "[\n" : ",\n") : (first ? "" : "\n"), stdout);
    std::fwrite(listing.data(), 1, listing.size(), stdout);
  }

  // a/kernels.o and b/kernels.o must not overwrite each other's images.
  std::string UniqueStem(const std::string& path) {
    // A folder may be given as "." or "lib/".
    const std::string name =
        (std::filesystem::absolute(path) / "").lexically_normal().parent_path().filename();
    const int uses = ++stems_[name];
    return uses == 1 ? name : Concat(name, "~", uses);
  }

  const InspectOptions& options_;
  const Detail detail_;
  std::optional<int> gpu_;
  std::optional<Sizes> before_;
  std::map<std::string, int> stems_;
  bool printed_ = false;
  int status_ = 0;
};

}  // namespace

void AddInspect(CLI::App& app) {
  CLI::App* inspect = app.add_subcommand("inspect", "List the device code in files, without a GPU");
  const auto options = std::make_shared<InspectOptions>();
  inspect
      ->add_option(
          "FILE", options->files,
          "Executables, libraries, objects, archives, fat binaries, cubins, PTX, wheels or folders")
      ->required();
  CLI::Option* sm =
      inspect->add_option("--sm", options->sm, "Say what would run on this GPU: 90, 9.0 or sm_90")
          ->type_name("ARCH");
  inspect->add_flag("--images", options->images_only, "List images without their kernels");
  inspect->add_flag("--mangled", options->mangled, "Leave kernels' names mangled");
  inspect->add_flag("--json", options->json, "Write JSON");
  CLI::Option* extract = inspect
                             ->add_option("--extract", options->folder,
                                          "Write the images there; with --sm, those that run")
                             ->type_name("FOLDER");
  inspect->add_flag("--sizes", options->sizes, "Add up code size by architecture, file and kernel")
      ->excludes(sm, extract);
  inspect
      ->add_option("--since", options->since, "Like --sizes, but show what has changed since OLD")
      ->type_name("OLD")
      ->excludes(sm, extract);
  inspect->add_flag("--all", options->all, "List every row of --sizes, or of a wheel's verdict");
  inspect->footer(
      "The exit status is 1 if some kernel cannot run on the GPU of --sm, and 2 if a file is\n"
      "unreadable, has no device code, or cannot be judged for that GPU.\n\n"
      "Examples:\n"
      "  mycudart inspect ./app\n"
      "  mycudart inspect --images --sm 90 libkernels.so\n"
      "  mycudart inspect --sm 120 kernels-1.1.whl\n"
      "  mycudart inspect --since kernels-1.0.whl kernels-1.1.whl\n"
      "  mycudart inspect --json kernels.o | jq '.. | .registers? // empty'\n"
      "  mycudart inspect --images --extract images ./app");
  inspect->callback([options] {
    if (const int status = Inspector(*options).InspectAll()) throw CLI::RuntimeError(status);
  });
}

}  // namespace mycudart::cli
