#include "trace/recorder/launch.h"

#include <algorithm>

#include "driver/launch_buffer.h"
#include "trace/format/writer.h"

namespace mycudart::recorder {

trace::Launch MakeLaunch(const trace::Submission& submission, const trace::LaunchReport& report) {
  const CUlaunchConfig& config = *report.config;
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
  const std::string_view buffer =
      report.arguments == nullptr ? ReadLaunchBuffer(report.extra).value_or("") : "";
  if (!kernel.sizes) return std::string(buffer);
  const std::vector<uint32_t>& sizes = *kernel.sizes;
  std::string bytes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    // The driver may have refused the launch because one is missing.
    if (report.arguments != nullptr && report.arguments[i] != nullptr) {
      bytes.append(static_cast<const char*>(report.arguments[i]), sizes[i]);
    } else if (size_t{kernel.offsets[i]} + sizes[i] <= buffer.size()) {
      bytes += buffer.substr(kernel.offsets[i], sizes[i]);
    } else {
      return {};
    }
  }
  return bytes;
}

}  // namespace mycudart::recorder
