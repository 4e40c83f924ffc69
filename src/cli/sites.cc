#include "cli/sites.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "base/text.h"
#include "cli/frameworks.h"
#include "symbols/libraries.h"

namespace mycudart::cli {
namespace {

constexpr std::string_view kDeviceStub = "__device_stub_";

// Thrust, CUB and the standard library are compiled into the program, but are not the user's lines.
bool IsInLibraryHeader(std::string_view line) {
  return HasAny(line, {"/include/c++/", "/include/cccl/", "/include/thrust/", "/include/cub/",
                       "/include/ATen/", "/include/c10/", "/include/torch/"});
}

std::string WithoutTemplate(const std::string& name) { return name.substr(0, name.find('<')); }

// Whether it belongs to a static runtime, to its header, or to the stubs that nvcc writes.
bool IsCudaFunction(const std::string& function) {
  const bool is_api =
      function.starts_with("cuda") && function.size() > 4 && std::isupper(function[4]) != 0;
  return is_api || StartsWithAny(function, {"__cuda", "libcudart_static", kDeviceStub,
                                            "__wrapper__device_stub"});
}

bool IsCudaOrC(std::string_view file) {
  return symbols::IsCudaLibrary(file) || StartsWithAny(symbols::FileName(file), {"libc.so", "ld-"});
}

// "thrust::sort", whatever namespaces lie between.
std::string NameOperation(const NativeSymbols::Place& place) {
  std::string name = WithoutTemplate(place.function);
  for (const char* library : {"thrust::", "cub::"}) {
    if (HasAny(WithoutTemplate(place.qualified), {library})) return library + name;
  }
  return name;
}

std::string AtLine(const std::string& function, const std::string& line) {
  return line.empty() ? function : Concat(function, " at ", line);
}

}  // namespace

// Without the driver's and the runtime's own frames, and nvcc's stubs.
std::vector<Sites::Call> Sites::CallsOf(const std::vector<symbols::Frame>& frames,
                                        const std::string& kernel) {
  // nvcc's host stub has the kernel's name, and so may the function that calls it.
  std::string stub = WithoutTemplate(FunctionName(kernel));
  std::vector<Call> calls;
  for (const symbols::Frame& frame : frames) {
    if (symbols::IsDriverOrRuntime(frame.file)) continue;
    for (const NativeSymbols::Place& place : symbols_.Resolve(frame)) {
      const std::string& function = place.function;
      // Its name ends in the kernel's, which a load for a launch is not told.
      if (function.starts_with(kDeviceStub))
        stub = WithoutTemplate(FunctionName(function.substr(kDeviceStub.size())));
      if (IsCudaFunction(function) || function == "_start") continue;
      if (function.empty() || WithoutTemplate(function) != std::exchange(stub, ""))
        calls.push_back({frame.file, place});
    }
  }
  return calls;
}

void Sites::AddNative(Site& site, const std::vector<Call>& calls) {
  const auto first_outside = [&](bool (*is_library)(std::string_view)) {
    return std::ranges::find_if(calls, [=](const Call& call) {
      return !is_library(call.file) && !IsInLibraryHeader(call.place.line);
    });
  };
  auto users = first_outside(symbols::IsOthersLibrary);
  if (users == calls.end()) users = first_outside(IsCudaOrC);
  // A frame that is stripped may be the caller or not.
  if (users == calls.end() || users->place.function.empty()) return;
  site.line = AtLine(users->place.function, users->place.line);
  if (users != calls.begin()) {
    // Of a library's frames, the user knows the one that was called.
    const Call& called = users[-1];
    if (site.operation.empty()) site.operation = NameOperation(called.place);
    if (site.operation.empty()) site.operation = symbols::FileName(called.file);
    site.stack.push_back(site.operation);
  }
  site.inner = site.stack.size();
  for (const auto& [file, place] : std::span(users, calls.end())) {
    if (!place.function.empty() && (file == users->file || !symbols::IsOthersLibrary(file)) &&
        !IsInLibraryHeader(place.line))
      site.stack.push_back(AtLine(place.function, place.line));
  }
}

void Sites::AddPython(Site& site, const symbols::Stack& stack) {
  site.is_python = true;
  site.line = ShortenPath(stack.line);
  const auto users = std::ranges::find_if(stack.python, &symbols::PythonFrame::is_users);
  site.inner = site.stack.size() + (users != stack.python.end() ? users - stack.python.begin() : 0);
  for (const symbols::PythonFrame& frame : stack.python) {
    site.stack.push_back(AtLine(frame.function, ShortenPath(Concat(frame.file, ":", frame.line))));
    if (const symbols::Landmark* landmark = LandmarkOf(frame))
      std::tie(site.activity, site.library) = std::pair(landmark->activity, landmark->library);
  }
  if (users != stack.python.begin() && site.node.empty())
    site.operation = stack.python.front().function;
}

const Site& Sites::Describe(const std::string& text, const std::string& kernel) {
  const auto [known, is_new] = known_.try_emplace({text, kernel});
  Site& site = known->second;
  if (!is_new) return site;
  const symbols::Stack stack = symbols::StackOf(text);
  const std::vector<Call> calls = CallsOf(stack.native, kernel);
  for (const Call& call : calls)
    RecogniseFrame(call.file, call.place.qualified, &call - calls.data(), site);
  if (!site.node.empty()) site.stack.push_back(site.node);
  if (!stack.line.empty()) {
    AddPython(site, stack);
  } else if (site.node.empty()) {
    AddNative(site, calls);
  }
  return site;
}

std::string Sites::NameFunction(const std::string& site) {
  const std::vector<symbols::Frame> frames = symbols::StackOf(site).native;
  return frames.empty() ? "" : symbols_.Resolve(frames.front()).back().function;
}

}  // namespace mycudart::cli
