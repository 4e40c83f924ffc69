#include "cli/sites.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/text.h"
#include "symbols/kernel_name.h"

namespace mycudart::cli {
namespace {

constexpr std::string_view kDeviceStub = "__device_stub_";

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [=](auto start) { return text.starts_with(start); });
}

// Thrust, CUB and the standard library are compiled into the program, but are not the user's lines.
bool IsInLibraryHeader(std::string_view line) {
  return HasAny(line, {"/include/c++/", "/include/cccl/", "/include/thrust/", "/include/cub/"});
}

std::string FunctionName(const std::string& mangled) {
  // The compiler's copies of a function have a suffix, such as ".isra.0".
  return symbols::SourceName(symbols::DemangledName(mangled.substr(0, mangled.find('.'))));
}

std::string WithoutTemplate(const std::string& name) { return name.substr(0, name.find('<')); }

// Whether it belongs to a static runtime, to its header, or to the stubs that nvcc writes.
bool IsCudaFunction(const std::string& function) {
  const bool is_api =
      function.starts_with("cuda") && function.size() > 4 && std::isupper(function[4]) != 0;
  return is_api || StartsWithAny(function, {"__cuda", "libcudart_static", kDeviceStub,
                                            "__wrapper__device_stub"});
}

std::string NameOf(Dwarf_Die* function) {
  Dwarf_Attribute attribute{};
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  return FunctionName(name ?: dwarf_diename(function) ?: "");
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

bool IsCudaLibrary(const std::filesystem::path& file) {
  return StartsWithAny(
      file.filename().native(),
      {"libcuda.", "libcudart.", "libmycudart", "libcublas", "libcudnn", "libcufft", "libcurand",
       "libcusolver", "libcusparse", "libnccl", "libnpp"});
}

std::string ShortenPath(const std::string& path) {
  std::error_code gone;
  const std::string folder = std::filesystem::current_path(gone) / "";
  const std::string normal = std::filesystem::path(path).lexically_normal();
  return folder != "/" && normal.starts_with(folder) ? normal.substr(folder.size()) : normal;
}

std::string Sites::operator()(const std::string& site, const std::string& kernel) {
  const auto [known, is_new] = known_.try_emplace({site, kernel});
  if (is_new)
    known->second = symbols::IsNative(site) ? FindCaller(site, kernel) : ShortenPath(site);
  return known->second;
}

std::string Sites::FindCaller(const std::string& site, const std::string& kernel) {
  // nvcc's host stub has the kernel's name, and so may the function that calls it.
  std::string stub = WithoutTemplate(FunctionName(kernel));
  for (const symbols::Frame& frame : symbols::FramesOf(site)) {
    if (IsCudaLibrary(frame.file)) continue;
    for (const auto& [function, line] : Resolve(frame)) {
      if (function.empty()) return {};  // It is stripped, and so may be the caller or not.
      // Its name ends in the kernel's, which a load for a launch is not told.
      if (function.starts_with(kDeviceStub))
        stub = WithoutTemplate(FunctionName(function.substr(kDeviceStub.size())));
      if (IsCudaFunction(function)) continue;
      if (WithoutTemplate(function) != std::exchange(stub, "") && !IsInLibraryHeader(line))
        return line.empty() ? function : Concat(function, " at ", line);
    }
  }
  return {};
}

std::vector<Sites::Place> Sites::Resolve(const symbols::Frame& frame) {
  // By build id, it looks in /usr/lib/debug and never asks a server.
  static const Dwfl_Callbacks kCallbacks = {dwfl_build_id_find_elf, dwfl_build_id_find_debuginfo,
                                            dwfl_offline_section_address, nullptr};
  std::shared_ptr<Dwfl>& file = files_[frame.file];
  if (!file) {
    file = {dwfl_begin(&kCallbacks), dwfl_end};
    if (std::error_code gone; std::filesystem::is_regular_file(frame.file, gone))
      dwfl_report_elf(file.get(), frame.file.c_str(), frame.file.c_str(), -1, 0, true);
    dwfl_report_end(file.get(), nullptr, nullptr);
  }
  Dwfl_Module* module = dwfl_addrmodule(file.get(), frame.address);
  if (module == nullptr) return {{}};

  int number = 0;
  const char* source = dwfl_lineinfo(dwfl_module_getsrc(module, frame.address), nullptr, &number,
                                     nullptr, nullptr, nullptr);
  std::string line = LineOf(source, number);
  std::vector<Place> places;
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module, frame.address, &bias);
  for (Dwarf_Die& scope : ScopesAt(unit, frame.address - bias)) {
    if (dwarf_tag(&scope) == DW_TAG_subprogram) break;
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
      places.push_back({NameOf(&scope), std::exchange(line, WhereInlined(unit, &scope))});
  }
  places.push_back({FunctionName(dwfl_module_addrname(module, frame.address) ?: ""), line});
  return places;
}

}  // namespace mycudart::cli
