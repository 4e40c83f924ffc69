#include "layers/queue/accepted.h"

#include <algorithm>

#include "driver/launch_buffer.h"
#include "driver/shape.h"

namespace mycudart::layers::queue {
namespace {

constexpr size_t kMostShapes = 64;
constexpr size_t kMostEntriesOfAKernel = 32;
constexpr size_t kMostBytesInGraph = 4096;  // Of a node's arguments. It bounds the graphs' memory.

// How much of the attribute's value counts. The rest of that union may hold anything.
std::optional<size_t> ValueBytes(const CUlaunchAttribute& attribute) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
      return 0;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      return value.cooperative != 0 ? sizeof value.cooperative : 0;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      return sizeof value.clusterDim;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      return sizeof value.memSyncDomainMap;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
#if CUDA_VERSION >= 13000
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
#endif
#if CUDA_VERSION >= 13020
    case CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE:
    case CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE:
#endif
      return sizeof(int);
    // These hand something back, or name an event or memory that the driver has to check.
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:  // Only for streams.
    default:
      return std::nullopt;
  }
}

// A dependent launch would lose its overlap with the kernel before it.
bool SuitsGraphs(const CUlaunchAttribute& attribute) {
  return attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
         (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
          attribute.value.programmaticStreamSerializationAllowed == 0);
}

bool ConstrainsGrid(const CUlaunchAttribute& attribute) {
  return attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
}

bool AreEqual(const CUlaunchAttribute& a, const CUlaunchAttribute& b) {
  return a.id == b.id && std::ranges::equal(a.value.pad, b.value.pad);
}

bool HasClusters(CUfunction function) {
  return std::ranges::any_of(
      std::array{CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET,
                 CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH},
      [=](CUfunction_attribute attribute) {
        int value = 0;
        return !below(driver::cuFuncGetAttribute, &value, attribute, function).ok() || value != 0;
      });
}

}  // namespace

std::optional<Request> Request::From(const KernelLaunch& launch) {
  const CUlaunchConfig& c = launch.config;
  std::optional<Request> request(std::in_place);
  request->handle = launch.function;
  request->record = launch.kernel;
  request->arguments = launch.arguments;
  request->shape = {{c.gridDimX, c.gridDimY, c.gridDimZ},
                    {c.blockDimX, c.blockDimY, c.blockDimZ},
                    c.sharedMemBytes};
  if (!IsPossibleGrid(c) || (c.numAttrs != 0 && c.attrs == nullptr)) return std::nullopt;
  if (launch.extra != nullptr) {
    const std::optional<std::string_view> buffer = ReadLaunchBuffer(launch.extra);
    if (!buffer || launch.arguments != nullptr) return std::nullopt;
    request->buffer = buffer->data();
    request->shape.buffer_bytes = static_cast<unsigned>(buffer->size());
  }
  for (const CUlaunchAttribute& given : std::span(c.attrs, c.numAttrs)) {
    const std::optional<size_t> bytes = ValueBytes(given);
    if (!bytes) return std::nullopt;
    if (*bytes == 0) continue;
    CUlaunchAttribute& kept = request->attributes.emplace_back();
    kept.id = given.id;
    std::memcpy(kept.value.pad, given.value.pad, *bytes);
  }
  return request;
}

bool Request::CopyArguments(const Launchable& kernel, std::vector<char>& bytes) const {
  if (buffer != nullptr) {
    bytes.assign(buffer, buffer + shape.buffer_bytes);
    return true;
  }
  bytes.resize(kernel.parameter_bytes);
  void** argument = arguments;
  for (const image::Parameter& parameter : kernel.parameters) {
    if (argument == nullptr || *argument == nullptr) return false;
    std::memcpy(bytes.data() + parameter.offset, *argument++, parameter.size);
  }
  return true;
}

bool AcceptedLaunches::Entry::Accepts(const Shape& shape) const {
  return std::ranges::find(shapes, Key(shape)) != shapes.end();
}

std::optional<AcceptedLaunches::Entry> AcceptedLaunches::Inspect(const Request& request,
                                                                 const Target& target) {
  // Without the shim, only our runtime's kernels are sure to be unloaded through the layers.
  const KernelRecord* record = request.record;
  if (record == nullptr || !(record->described || SeesAllCalls())) return std::nullopt;
  Entry entry;
  Launchable& kernel = entry.kernel;
  kernel.function = request.handle;
  const auto in_library = reinterpret_cast<CUkernel>(request.handle);
  if (record->in_library &&
      !below(driver::cuKernelGetFunction, &kernel.function, in_library).ok()) {
    return std::nullopt;
  }
  std::optional<std::vector<image::Parameter>> parameters = GetParameters(below, *record);
  if (!parameters || parameters->size() > Unpacker::kMostParameters) return std::nullopt;
  kernel.parameters = std::move(*parameters);
  for (const image::Parameter& parameter : kernel.parameters) {
    kernel.parameter_bytes =
        std::max<size_t>(kernel.parameter_bytes, parameter.offset + parameter.size);
  }
  kernel.handle = request.handle;
  kernel.name = record->name;
  kernel.attributes.assign(request.attributes.begin(), request.attributes.end());
  kernel.suits_graphs = kernel.parameter_bytes <= kMostBytesInGraph &&
                        std::ranges::all_of(kernel.attributes, SuitsGraphs);
  entry.context_id = target.context_id;
  entry.has_fixed_grid =
      std::ranges::any_of(kernel.attributes, ConstrainsGrid) || HasClusters(kernel.function);
  return entry;
}

AcceptedLaunches::Entry* AcceptedLaunches::Find(const Request& request, const Target& target) {
  const auto found = entries_.find(request.handle);
  if (found == entries_.end()) return nullptr;
  for (Entry& entry : found->second) {
    if (entry.context_id == target.context_id && entry.changes_seen == entry.namesakes->changes &&
        std::ranges::equal(entry.kernel.attributes, request.attributes, AreEqual)) {
      return &entry;
    }
  }
  return nullptr;
}

AcceptedLaunches::Entry* AcceptedLaunches::Insert(CUfunction handle, Entry entry) {
  std::list<Entry>& entries = entries_[handle];
  entries.remove_if([](const Entry& old) { return old.changes_seen != old.namesakes->changes; });
  if (entries.size() == kMostEntriesOfAKernel) return nullptr;
  entry.kernel.id = ++last_id_;
  entry.namesakes = &NamesakesOf(entry.kernel.name);
  entry.changes_seen = entry.namesakes->changes;
  return &entries.emplace_back(std::move(entry));
}

void AcceptedLaunches::AddShape(Entry& entry, const Shape& shape) {
  if (entry.shapes.size() == kMostShapes) entry.shapes.erase(entry.shapes.begin());
  entry.shapes.push_back(entry.Key(shape));
}

void AcceptedLaunches::Clear() {
  entries_.clear();
  namesakes_.clear();
  attribute_values.clear();
}

}  // namespace mycudart::layers::queue
