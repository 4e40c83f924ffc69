// The verdict on a package, for people.
#include <algorithm>

#include "cli/colour.h"
#include "cli/inspect/output.h"

namespace mycudart::cli {
namespace {

// "cubin sm_80, sm_86, PTX compute_90a"
std::string ListTargets(const std::set<image::Target>& targets) {
  std::string text;
  std::optional<image::Kind> kind;
  for (const image::Target& target : targets) {
    const std::string name = image::Name(target);
    text += Concat(kind ? ", " : "", kind == target.kind ? name.substr(name.rfind(' ') + 1) : name);
    kind = target.kind;
  }
  return text;
}

std::string DescribeOutcome(const PackageVerdict::File& file) {
  using enum PackageVerdict::Outcome;
  const std::string data = Count(file.kept_as_data, "fat binary", "fat binaries") + " kept as data";
  const std::string aside = file.kept_as_data != 0 ? "; not judged: " + data : "";
  switch (file.outcome) {
    case kCannotRun:
      return Concat(Paint(Colour::kRed, "cannot run"), "\n    ", WithCommas(file.failing), " of ",
                    Count(file.fat_binaries, "fat binary", "fat binaries"),
                    file.failing == 1 ? " has only " : " have only ", ListTargets(file.targets));
    case kLeftToDriver:
      return Paint(Colour::kYellow, "only the driver can tell");
    case kOnlyData:
      return Paint(Colour::kYellow, "cannot be judged") + ": it has only " + data;
    case kRunsAfterJit:
      return Paint(Colour::kGreen, "runs") + " once the driver has compiled PTX" + aside;
    case kRuns:
      return Paint(Colour::kGreen, "runs") + aside;
    case kNoKernels:
      break;
  }
  return "has no kernels";
}

std::string DescribeWhole(const PackageVerdict& verdict) {
  using enum PackageVerdict::Outcome;
  const auto headline = [&](Colour colour, const auto&... words) {
    return Paint(colour, Concat("sm_", verdict.gpu, ": ", words...));
  };
  const auto share = [&](size_t count) {
    return Concat(WithCommas(count), " of ",
                  Count(verdict.files.size() + verdict.unreadable, "file", "files"));
  };
  switch (verdict.Conclude()) {
    case Conclusion::kCannotRun:
      if (verdict.Count(kCannotRun) == 0)
        return headline(Colour::kRed, "what calls the bundled driver cannot run.");
      return Concat(headline(Colour::kRed, share(verdict.Count(kCannotRun)), " cannot run."),
                    " Compile with ", image::Gencode(verdict.gpu));
    case Conclusion::kUndecided:
      return headline(Colour::kYellow, share(verdict.CountUndecided()), " cannot be judged.");
    case Conclusion::kNothingSeen:
      return headline(Colour::kYellow, "no kernel was seen, so nothing is known of what can run.");
    case Conclusion::kRuns:
      break;
  }
  const bool data =
      std::ranges::any_of(verdict.files, [](const auto& file) { return file.kept_as_data != 0; });
  return headline(Colour::kGreen, "every kernel ", data ? "that was judged " : "", "can run.") +
         (verdict.Count(kRunsAfterJit) != 0 ? " The driver will compile PTX first." : "");
}

}  // namespace

std::string DescribeBundledDriver(const std::string& name) {
  return Concat(Printable(name), ": ", Paint(Colour::kRed, "bundles the driver"),
                "\n    It has to be that of the machine which runs the program. With auditwheel, "
                "pass --exclude libcuda.so.1\n");
}

std::string AsText(const PackageVerdict& verdict, Detail detail) {
  constexpr size_t kMostFiles = 20;
  std::vector<PackageVerdict::File> files = verdict.files;
  std::ranges::stable_sort(files, {}, &PackageVerdict::File::outcome);
  if (!detail.all_rows && files.size() > kMostFiles) files.resize(kMostFiles);

  std::string text = Concat(Paint(Colour::kBold, Printable(verdict.path)), ": ",
                            Count(verdict.files.size(), "file", "files"), " with device code\n");
  for (const PackageVerdict::File& file : files) {
    text += Concat("  ", Printable(file.name), ": ", DescribeOutcome(file), "\n");
  }
  if (const size_t more = verdict.files.size() - files.size()) {
    text += Concat("  and ", WithCommas(more), " more, which --all lists\n");
  }
  for (const std::string& driver : verdict.drivers) text += "  " + DescribeBundledDriver(driver);
  return Concat(text, "\n", DescribeWhole(verdict), "\n");
}

}  // namespace mycudart::cli
