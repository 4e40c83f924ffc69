// Sizes, and changes in them, for people.
#include <algorithm>

#include "cli/colour.h"
#include "cli/inspect/output.h"
#include "symbols/kernel_name.h"

namespace mycudart::cli {
namespace {

std::string DescribeChange(uint64_t now, uint64_t before) {
  if (now == before) return "0";
  return now > before ? "+" + DescribeSize(now - before) : "-" + DescribeSize(before - now);
}

// Columns of figures, and a name at the end of each line, where it may be of any length.
class SizeWriter {
 public:
  SizeWriter(const Sizes& now, const Sizes* before, Detail detail)
      : now_(now), before_(before), detail_(detail), tables_(now, before) {}

  std::string Write() const {
    return Totals() + Targets() + (now_.is_package ? Files() : "") + Kernels();
  }

 private:
  using Line = std::vector<std::string>;
  static constexpr size_t kMostFiles = 5;
  static constexpr size_t kMostKernels = 10;

  std::string Totals() const {
    const auto size = [&](uint64_t now, std::optional<uint64_t> before) {
      if (before_ == nullptr || !before) return DescribeSize(now);
      return Concat(DescribeSize(now), " (",
                    now == *before ? "unchanged" : DescribeChange(now, *before), ")");
    };
    const Sizes& old = before_ != nullptr ? *before_ : now_;
    std::string text = Concat(Paint(Colour::kBold, Printable(now_.path)), ": ", now_.format, ", ");
    if (now_.zip_size) text += size(*now_.zip_size, old.zip_size) + ", unpacked ";
    text += size(now_.total.size, old.total.size) + "\n";
    if (before_ != nullptr) text += Concat("since ", Printable(old.path), "\n");
    text += Concat("device code: ", size(now_.total.device_code, old.total.device_code), ", ",
                   DescribeShare(now_.total.device_code, now_.total.size), " of the ",
                   now_.zip_size ? "unpacked size" : now_.format, "\n");
    if (now_.kept_as_data != 0 && detail_.kernels) {
      text +=
          Concat("not counted by kernel: ", Count(now_.kept_as_data, "fat binary", "fat binaries"),
                 " kept as data\n");
    }
    if (const size_t count = now_.unreadable + (before_ != nullptr ? old.unreadable : 0)) {
      text += Concat("not counted: ", Count(count, "file", "files"), " that cannot be read\n");
    }
    return text;
  }

  std::string Targets() const {
    const auto& rows = tables_.targets;
    return Table(
        {"Stored", "Share", "Unpacked", "Images", "Architecture"}, rows, rows.size(),
        [](const Sizes::Images& images) { return images.stored; },
        [&](const image::Target& target, const Sizes::Images& images) -> Line {
          return {DescribeSize(images.stored), DescribeShare(images.stored, now_.total.device_code),
                  DescribeSize(images.unpacked), WithCommas(images.count), image::Name(target)};
        });
  }

  std::string Files() const {
    return Table(
        {"Size", "Device code", "Share", "File"}, tables_.files, kMostFiles,
        [](const Sizes::File& file) { return file.size; },
        [&](const std::string& name, const Sizes::File& file) -> Line {
          return {DescribeSize(file.size), DescribeSize(file.device_code),
                  DescribeShare(file.device_code, now_.total.device_code), name};
        });
  }

  std::string Kernels() const {
    std::vector<std::string> mangled;
    mangled.reserve(tables_.kernels.size());
    for (const auto& row : tables_.kernels) mangled.push_back(row.key);
    const auto names =
        detail_.demangle ? symbols::DistinctNames(mangled) : symbols::NamesByMangled();
    return Table(
        {"In cubins", "In PTX", "Images", "Kernel"}, tables_.kernels, kMostKernels,
        [](const Sizes::Kernel& kernel) { return kernel.cubin + kernel.ptx; },
        [&](const std::string& name, const Sizes::Kernel& kernel) -> Line {
          return {DescribeSize(kernel.cubin), DescribeSize(kernel.ptx), WithCommas(kernel.images),
                  detail_.demangle ? names.at(name) : name};
        });
  }

  // With --since, only the rows whose `bytes` have changed, and with the change in front.
  std::string Table(Line heading, const auto& rows, size_t most, const auto& bytes,
                    const auto& describe) const {
    if (before_ != nullptr) heading.insert(heading.begin(), "Change");
    std::vector<Line> lines = {heading};
    size_t more = 0;
    uint64_t rest_now = 0;
    uint64_t rest_before = 0;
    for (const auto& row : rows) {
      const uint64_t now = bytes(row.now);
      const uint64_t before = bytes(row.before);
      if (before_ != nullptr && now == before) continue;
      if (lines.size() > most && !detail_.all_rows) {
        ++more;
        rest_now += now;
        rest_before += before;
        continue;
      }
      Line& line = lines.emplace_back(describe(row.key, row.now));
      if (before_ == nullptr) continue;
      line.insert(line.begin(), DescribeChange(now, before));
      line.back() += before == 0 ? " (new)" : now == 0 ? " (removed)" : "";
    }
    if (lines.size() == 1) return "";
    const std::string rest =
        before_ != nullptr ? DescribeChange(rest_now, rest_before) : DescribeSize(rest_now);
    return Align(lines) + (more == 0 ? ""
                                     : Concat("and ", WithCommas(more), " more (", rest,
                                              "), which --all lists\n"));
  }

  static std::string Align(const std::vector<Line>& lines) {
    std::vector<size_t> widths(lines[0].size() - 1);
    for (const Line& line : lines) {
      for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
    }
    std::string text = "\n";
    for (const Line& line : lines) {
      std::string joined;
      for (size_t i = 0; i < widths.size(); ++i) joined += PadLeft(line[i], widths[i]) + "  ";
      joined += Printable(line.back());
      text += (&line == lines.data() ? Paint(Colour::kBold, joined) : joined) + "\n";
    }
    return text;
  }

  const Sizes& now_;
  const Sizes* before_;
  Detail detail_;
  SizeTables tables_;
};

}  // namespace

std::string AsText(const Sizes& sizes, const Sizes* before, Detail detail) {
  return SizeWriter(sizes, before, detail).Write();
}

}  // namespace mycudart::cli
