#include "cli/inspect/package_verdict.h"

#include <algorithm>

#include "image/linkage.h"
#include "symbols/libraries.h"

namespace mycudart::cli {
namespace {

PackageVerdict::Outcome OutcomeOf(const Inspection& inspection) {
  using enum PackageVerdict::Outcome;
  switch (inspection.Conclude()) {
    case Conclusion::kCannotRun:
      return kCannotRun;
    case Conclusion::kUndecided:
      return kLeftToDriver;
    case Conclusion::kNothingSeen:
      return inspection.kept_as_data != 0 ? kOnlyData : kNoKernels;
    case Conclusion::kRuns:
      break;
  }
  return inspection.NeedsJit() ? kRunsAfterJit : kRuns;
}

}  // namespace

void PackageVerdict::Add(const std::string& name, const Inspection& inspection) {
  File& file = files.emplace_back();
  file.name = name;
  file.outcome = OutcomeOf(inspection);
  file.fat_binaries = inspection.verdicts.size();
  file.kept_as_data = inspection.kept_as_data;
  for (size_t i = 0; i < file.fat_binaries; ++i) {
    if (inspection.verdicts[i].fate != image::Fate::kCannotRun) continue;
    ++file.failing;
    for (const image::Entry& entry : inspection.code.fat_binaries[i].images) {
      file.targets.insert(entry.target);
    }
  }
}

// A folder may be a toolkit's or the system's, where the driver's own name is in order.
void PackageVerdict::NoteName(const std::string& name, bool is_zip) {
  if (image::IsRenamedDriver(name) ||
      (is_zip && symbols::FileName(name).starts_with("libcuda.so.") && !HasAny(name, {"stubs/"})))
    drivers.push_back(name);
}

size_t PackageVerdict::Count(Outcome outcome) const {
  return std::ranges::count(files, outcome, &File::outcome);
}

size_t PackageVerdict::CountUndecided() const {
  return Count(Outcome::kLeftToDriver) + Count(Outcome::kOnlyData) + unreadable;
}

Conclusion PackageVerdict::Conclude() const {
  if (Count(Outcome::kCannotRun) != 0 || !drivers.empty()) return Conclusion::kCannotRun;
  if (CountUndecided() != 0) return Conclusion::kUndecided;
  return Count(Outcome::kNoKernels) == files.size() ? Conclusion::kNothingSeen : Conclusion::kRuns;
}

}  // namespace mycudart::cli
