#include "image/bare_image.h"

#include "image/contents.h"
#include "image/cubin_records.h"
#include "ptx/outline.h"

namespace mycudart::image {
namespace {

// CUDA 12 marks sm_90a in the header, and CUDA 13 in a record. Nothing marks sm_100f, which runs
// wherever sm_100 does.
bool IsSpecific(const ElfFile& cubin) {
  constexpr uint8_t kAcceleratorTarget = 9;
  const unsigned flag = cubin.header().e_ident[EI_ABIVERSION] >= 8 ? 0x8 : 0x800;
  bool specific = (cubin.header().e_flags & flag) != 0;
  const auto compat = std::ranges::find(cubin.sections(), ".nv.compat", &ElfFile::Section::name);
  if (compat == cubin.sections().end()) return specific;
  ForEachRecord(cubin.Data(*compat), [&](uint8_t attribute, Bytes value) {
    if (attribute == kAcceleratorTarget) specific = Read<uint8_t>(value, 0, "an attribute") == 1;
  });
  return specific;
}

int SmallNumberIn(std::string_view token) {
  const uint64_t number = ptx::NumberIn(token);
  if (number > 9999) throw Malformed("the PTX has an absurd .version or .target");
  return static_cast<int>(number);
}

Entry PlainEntry(const Target& target, Bytes image) {
  Entry entry;
  entry.target = target;
  entry.unpacked_size = image.size();
  entry.payload = image;
  return entry;
}

}  // namespace

bool StartsWithPtx(Bytes bytes) { return ptx::FirstToken(AsText(bytes)) == ".version"; }

bool StartsWithCubin(Bytes bytes) {
  return bytes.size() >= sizeof(Elf64_Ehdr) && AsText(bytes).starts_with(ELFMAG) &&
         Read<Elf64_Ehdr>(bytes, 0, "the ELF header").e_machine == EM_CUDA;
}

Entry DescribeCubin(Bytes cubin) {
  const int architecture = ReadCubin(cubin).architecture;
  const Variant variant = IsSpecific(ElfFile(cubin)) ? Variant::kSpecific : Variant::kPlain;
  return PlainEntry({Kind::kCubin, architecture, variant}, cubin);
}

Entry DescribePtx(Bytes ptx) {
  const ptx::Outline outline = ptx::ReadOutline(AsText(ptx));
  const std::string_view version = outline.version;
  const std::string_view name = outline.target;
  const size_t point = version.find('.');
  if (point == std::string_view::npos || name.empty())
    throw Malformed(
        "the PTX does not begin with .version and a .target that names an architecture");
  Entry entry = PlainEntry({Kind::kPtx, SmallNumberIn(name)}, ptx);
  if (name.ends_with('f')) entry.target.variant = Variant::kFamily;
  if (name.ends_with('a')) entry.target.variant = Variant::kSpecific;
  entry.version_major = SmallNumberIn(version);
  entry.version_minor = SmallNumberIn(version.substr(point));
  return entry;
}

}  // namespace mycudart::image
