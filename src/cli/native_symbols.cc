#include "cli/native_symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "symbols/kernel_name.h"

namespace mycudart::cli {
namespace {

std::string QualifiedName(const std::string& mangled) {
  // The compiler's copies of a function have a suffix, such as ".isra.0".
  return symbols::DemangledName(mangled.substr(0, mangled.find('.')));
}

NativeSymbols::Place PlaceOf(const std::string& mangled, std::string line) {
  std::string qualified = QualifiedName(mangled);
  return {symbols::SourceName(qualified), std::move(qualified), std::move(line)};
}

std::string NameOf(Dwarf_Die* function) {
  Dwarf_Attribute attribute{};
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  return name ?: dwarf_diename(function) ?: "";
}

std::string LineOf(const char* file, uint64_t number) {
  return file != nullptr && number != 0 ? ShortenPath(Concat(file, ":", number)) : "";
}

std::string WhereInlined(Dwarf_Die* unit, Dwarf_Die* function) {
  Dwarf_Attribute attribute{};
  Dwarf_Word file = 0;
  Dwarf_Word number = 0;
  Dwarf_Files* files = nullptr;
  const bool is_known =
      dwarf_formudata(dwarf_attr(function, DW_AT_call_file, &attribute), &file) == 0 &&
      dwarf_formudata(dwarf_attr(function, DW_AT_call_line, &attribute), &number) == 0 &&
      dwarf_getsrcfiles(unit, &files, nullptr) == 0;
  return is_known ? LineOf(dwarf_filesrc(files, file, nullptr, nullptr), number) : "";
}

// The innermost first.
std::vector<Dwarf_Die> ScopesAt(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Die* scopes = nullptr;
  if (unit == nullptr || dwarf_getscopes(unit, address, &scopes) <= 0) return {};
  // Those go on from an inlined function to where it was defined, and these to where it was
  // inlined.
  Dwarf_Die innermost = scopes[0];
  std::free(std::exchange(scopes, nullptr));
  const int count = std::max(dwarf_getscopes_die(&innermost, &scopes), 0);
  std::vector<Dwarf_Die> all(scopes, scopes + count);
  std::free(scopes);
  return all;
}

}  // namespace

std::string ShortenPath(const std::string& path) {
  std::error_code gone;
  const std::string folder = std::filesystem::current_path(gone) / "";
  const std::string normal = std::filesystem::path(path).lexically_normal();
  return folder != "/" && normal.starts_with(folder) ? normal.substr(folder.size()) : normal;
}

std::string FunctionName(const std::string& mangled) {
  return symbols::SourceName(QualifiedName(mangled));
}

NativeSymbols::File::File(const std::string& path) {
  // By build id, it looks in /usr/lib/debug and never asks a server.
  static const Dwfl_Callbacks kCallbacks = {dwfl_build_id_find_elf, dwfl_build_id_find_debuginfo,
                                            dwfl_offline_section_address, nullptr};
  session = {dwfl_begin(&kCallbacks), dwfl_end};
  Dwfl_Module* module = nullptr;
  if (std::error_code gone; std::filesystem::is_regular_file(path, gone))
    module = dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(session.get(), nullptr, nullptr);
  for (int i = 0, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
      functions.push_back({start, symbol.st_size, name});
  }
  // Of two names for one function, the global one comes later in the file.
  std::ranges::stable_sort(functions, {}, &Symbol::start);
}

std::vector<NativeSymbols::Place> NativeSymbols::File::Resolve(uint64_t address) const {
  Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
  if (module == nullptr) return {{}};

  int number = 0;
  const char* source = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &number, nullptr,
                                     nullptr, nullptr);
  std::string line = LineOf(source, number);
  std::vector<Place> places;
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  for (Dwarf_Die& scope : ScopesAt(unit, address - bias)) {
    if (dwarf_tag(&scope) == DW_TAG_subprogram) break;
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
      places.push_back(PlaceOf(NameOf(&scope), std::exchange(line, WhereInlined(unit, &scope))));
  }
  const auto after = std::ranges::upper_bound(functions, address, {}, &Symbol::start);
  const bool is_named = after != functions.begin() && address - after[-1].start < after[-1].size;
  places.push_back(PlaceOf(is_named ? after[-1].name : "", line));
  return places;
}

const std::vector<NativeSymbols::Place>& NativeSymbols::Resolve(const symbols::Frame& frame) {
  File& file = files_.try_emplace(frame.file, frame.file).first->second;
  std::vector<Place>& places = file.resolved[frame.address];
  if (places.empty()) places = file.Resolve(frame.address);
  return places;
}

}  // namespace mycudart::cli
