// An inspection, for people.
#include <algorithm>

#include "cli/colour.h"
#include "cli/inspect/output.h"
#include "image/select.h"
#include "symbols/demangle.h"

namespace mycudart::cli {
namespace {

using image::Fate;

// Unlike Count, without commas: scripts read these numbers.
std::string PlainCount(size_t count, std::string_view one, std::string_view many) {
  return Concat(count, " ", count == 1 ? one : many);
}

std::string Bytes(size_t count) { return PlainCount(count, "byte", "bytes"); }

std::string KernelName(const std::string& name, Detail detail) {
  return Printable(detail.demangle ? Demangle(name) : name);
}

std::string DescribeLinkage(const image::Linkage& linkage) {
  using Embedded = image::Linkage::Embedded;
  const std::string shared = linkage.shared.empty() ? "" : "shared, " + Printable(linkage.shared);
  if (linkage.embedded == Embedded::kNone) return shared.empty() ? "not linked" : shared;
  return Concat("static, ", linkage.embedded == Embedded::kOurs ? "mycudart" : "NVIDIA's",
                shared.empty() ? "" : "; also ", shared);
}

std::string DescribeFile(const Inspection& inspection) {
  const image::DeviceCode& code = inspection.code;
  std::string text =
      Concat(Paint(Colour::kBold, Printable(inspection.path)), ": ", Name(code.format), "\n");
  if (code.linkage) text += Concat("cudart: ", DescribeLinkage(*code.linkage), "\n");
  return text;
}

std::string DescribeVerdict(const image::Verdict& verdict) {
  switch (verdict.fate) {
    case Fate::kRuns:
      return Paint(Colour::kGreen, Concat("runs ", image::Name(verdict.chosen->target)));
    case Fate::kLinkedAtRunTime:
      return Paint(Colour::kYellow, "no image fits, so the objects are linked at run time");
    case Fate::kNotNeeded:
      return "not needed, since the device link has an image that fits";
    case Fate::kNoKernels:
      return "no image fits, but it has no kernels";
    case Fate::kLeftToDriver:
      return Paint(Colour::kYellow, "left to the driver");
    case Fate::kCannotRun:
      break;
  }
  return Paint(Colour::kRed, "cannot run");
}

std::string DescribeFatBinary(const Inspection& inspection, size_t index) {
  constexpr const char* kRoles[] = {"", " (device link)", " (relocatable)"};
  const image::FatBinary& fat_binary = inspection.code.fat_binaries[index];
  std::string text = Concat("fat binary ", index + 1, kRoles[static_cast<int>(fat_binary.role)]);
  if (!fat_binary.member.empty()) text += " in " + Printable(fat_binary.member);
  if (inspection.gpu) {
    const image::Verdict& verdict = inspection.verdicts[index];
    text += ": " + DescribeVerdict(verdict);
    if (verdict.fate == Fate::kRuns && image::IsLeftToDriver(fat_binary.images))
      text += ", unless the driver prefers another image";
  }
  return Concat("\n", text, fat_binary.images.empty() ? "\n  no images\n" : "\n");
}

std::string DescribeFit(const image::Target& target, std::optional<int> gpu) {
  if (!gpu) return "";
  return ": " + (Fits(target, *gpu) ? "fits" : image::WhereItRuns(target));
}

std::string DescribeImage(const image::Entry& entry, std::optional<int> gpu) {
  std::string text = "  " + Paint(Colour::kBold, image::Name(entry.target));
  if (entry.target.kind == image::Kind::kPtx) {
    text += Concat(", ISA ", entry.version_major, ".", entry.version_minor);
  }
  text += ", " + Bytes(entry.unpacked_size);
  if (entry.compression != image::Compression::kNone) {
    text += Concat(" (", entry.payload.size(), " with ", Name(entry.compression), " packing)");
  }
  text += DescribeFit(entry.target, gpu) + "\n";
  for (const image::Part& part : image::ReadParts(entry))
    text += Concat("    ", image::Name(part.target), ", ", Bytes(part.size),
                   DescribeFit(part.target, gpu), "\n");
  return text;
}

std::string DescribeKernel(const image::KernelInfo& kernel, Detail detail) {
  std::string text = Concat("    ", KernelName(std::string(kernel.name), detail), "\n");
  if (const auto& resources = kernel.resources) {
    text += Concat("      registers ", resources->registers, ", shared ", resources->shared,
                   ", local ", resources->local, ", stack ",
                   resources->stack ? Concat(*resources->stack) : "unknown", ", constant ",
                   resources->constant, "\n");
  }
  text += kernel.parameters.empty() ? "      no parameters" : "      parameters (size@offset)";
  for (const auto& [offset, size] : kernel.parameters) text += Concat(" ", size, "@", offset);
  return text + "\n";
}

std::string DescribeConclusion(const Inspection& inspection, int gpu) {
  using enum Conclusion;
  const auto headline = [gpu](Colour colour, const auto&... words) {
    return Paint(colour, Concat("sm_", gpu, ": ", words...));
  };
  const auto share = [&](Fate fate) {
    return Concat(inspection.Count(fate), " of ",
                  PlainCount(inspection.verdicts.size(), "fat binary", "fat binaries"));
  };
  switch (inspection.Conclude()) {
    case kCannotRun:
      return Concat(headline(Colour::kRed, share(Fate::kCannotRun), " cannot run."),
                    " Compile with ", image::Gencode(gpu));
    case kUndecided:
      return headline(Colour::kYellow, "only the driver can tell whether ",
                      share(Fate::kLeftToDriver), " can run.");
    case kNothingSeen:
      return headline(Colour::kYellow, "no kernel was seen, so nothing is known of what can run.");
    case kRuns:
      break;
  }
  const char* what = !inspection.saw_kernels ? "it has no kernels, and its code can be linked."
                     : inspection.kept_as_data != 0 ? "every kernel that is listed can run."
                                                    : "every kernel can run.";
  return Concat(headline(Colour::kGreen, what),
                inspection.NeedsJit() ? " The driver will compile PTX first." : "");
}

}  // namespace

std::string AsText(const Inspection& inspection, Detail detail) {
  std::string text = DescribeFile(inspection);
  for (size_t i = 0; i < inspection.code.fat_binaries.size(); ++i) {
    const image::FatBinary& fat_binary = inspection.code.fat_binaries[i];
    text += DescribeFatBinary(inspection, i);
    for (const image::Entry& entry : fat_binary.images) {
      text += DescribeImage(entry, inspection.gpu);
      if (!detail.kernels || !image::IsReadable(entry) || !inspection.IsOfInterest(i, entry))
        continue;
      ForEachKernel(entry, [&](const auto& kernel) { text += DescribeKernel(kernel, detail); });
    }
    if (detail.kernels && inspection.gpu && inspection.verdicts[i].fate == Fate::kCannotRun) {
      for (const std::string& name : KernelNames(fat_binary)) {
        text += Concat("  no image for ", KernelName(name, detail), "\n");
      }
    }
  }
  if (inspection.kept_as_data != 0) {
    text += Concat("\nNot listed or judged: ",
                   PlainCount(inspection.kept_as_data, "fat binary", "fat binaries"),
                   " that the file keeps as data\n");
  }
  if (inspection.gpu) text += Concat("\n", DescribeConclusion(inspection, *inspection.gpu), "\n");
  return text;
}

}  // namespace mycudart::cli
