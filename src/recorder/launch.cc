#include "recorder/launch.h"

#include <algorithm>

#include "trace/writer.h"

namespace mycudart::recorder {
namespace {

// Arguments come either one by one, or in a buffer that is laid out as on the device.
std::string_view BufferIn(void** extra) {
  const char* start = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) start = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr)
      size = *static_cast<const size_t*>(extra[1]);
  }
  constexpr size_t kMostArgumentBytes = 32764;
  return start != nullptr && size <= kMostArgumentBytes ? std::string_view(start, size) : "";
}

}  // namespace

trace::Launch MakeLaunch(const trace::Submission& submission, const trace::LaunchReport& report) {
  const CUlaunchConfig& config = report.config;
  trace::Launch launch{submission,
                       report.kernel->id,
                       {config.gridDimX, config.gridDimY, config.gridDimZ},
                       {config.blockDimX, config.blockDimY, config.blockDimZ},
                       config.sharedMemBytes,
                       {}};
  for (const auto& [id, padding, value] :
       std::span(config.attrs, config.attrs != nullptr ? config.numAttrs : 0)) {
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && value.cooperative != 0)
      launch.flags |= trace::Launch::kCooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
        value.programmaticStreamSerializationAllowed != 0) {
      launch.flags |= trace::Launch::kDependent;
    }
  }
  return launch;
}

std::string GatherArguments(const trace::LaunchReport& report) {
  const trace::KnownKernel& kernel = *report.kernel;
  const std::string_view buffer = report.arguments == nullptr ? BufferIn(report.extra) : "";
  if (!kernel.sizes) return std::string(buffer);
  const std::vector<uint32_t>& sizes = *kernel.sizes;
  std::string bytes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    // The driver may have refused the launch because one is missing.
    if (report.arguments != nullptr && report.arguments[i] != nullptr) {
      bytes.append(static_cast<const char*>(report.arguments[i]), sizes[i]);
    } else if (i < kernel.offsets.size() && size_t{kernel.offsets[i]} + sizes[i] <= buffer.size()) {
      bytes += buffer.substr(kernel.offsets[i], sizes[i]);
    } else {
      return {};
    }
  }
  return bytes;
}

}  // namespace mycudart::recorder
