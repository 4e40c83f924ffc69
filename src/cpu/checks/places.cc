#include "cpu/checks/places.h"

#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "symbols/site_reader.h"

namespace mycudart::cpu::checks {
namespace {

template <typename Value, typename Number>
class Numbering {
 public:
  static Numbering& Get() {
    static auto* const numbering = new Numbering;
    return *numbering;
  }

  Number Of(const Value& value) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = numbers_.find(value); known != numbers_.end()) return known->second;
    if (values_.size() == std::numeric_limits<Number>::max()) return 0;
    values_.push_back(value);
    return numbers_[value] = values_.size();
  }

  Value At(Number number) {
    const std::scoped_lock lock(mutex_);
    return number != 0 ? values_[number - 1] : Value();
  }

 private:
  std::mutex mutex_;
  std::map<Value, Number> numbers_;
  std::vector<Value> values_;
};

using Places = Numbering<KernelLine, Place>;
using HostSites = Numbering<std::string, uint32_t>;

bool IsToolkitHeader(std::string_view file) {
  return file.find("/include/") != std::string_view::npos &&
         HasAny(file, {"/cuda", "/targets/", "/nvidia/", "/cccl/", "/crt/", "/c++/"});
}

}  // namespace

KernelLine LineOf(const std::string& kernel, const ptx::Module& module,
                  const ptx::Position& position) {
  KernelLine found{kernel, "", position.line};
  for (const ptx::SourceLine& source : {position.source, position.inlined_at, position.outermost}) {
    const auto file = module.files.find(source.file);
    if (source.line == 0 || file == module.files.end()) continue;
    const bool is_users = !IsToolkitHeader(file->second);
    if (is_users || found.file.empty()) found = {kernel, std::string(file->second), source.line};
    if (is_users) break;
  }
  return found;
}

Place PlaceOf(const KernelLine& line) { return Places::Get().Of(line); }

KernelLine LineAt(Place place) { return Places::Get().At(place); }

uint32_t ReadHostSite() {
  static auto& reader = *new symbols::SiteReader(
      [](std::string_view site) { return HostSites::Get().Of(std::string(site)); });
  return reader.Read(symbols::Depth::kPython);
}

std::string HostSite(uint32_t number) { return HostSites::Get().At(number); }

}  // namespace mycudart::cpu::checks
