#include "trace/describe.h"

#include "base/text.h"
#include "errors/errors.h"
#include "symbols/launch_text.h"
#include "symbols/site.h"
#include "trace/format/value.h"

namespace mycudart::trace {
namespace {

std::string ResultName(uint64_t result) {
  return ErrorName(static_cast<cudaError_t>(result & 0x7fff));
}

const char* DescribePlace(uint64_t place) {
  constexpr const char* kPlaces[] = {"memory",     "pageable memory", "pinned memory",
                                     "the device", "an array",        "managed memory"};
  return kPlaces[place < std::size(kPlaces) ? place : 0];
}

class Describer {
 public:
  Describer(const Event& event, ProcessModel& process, const View& view)
      : event_(event), process_(process), view_(view) {}

  std::string operator()(const Launch& launch) {
    const ProcessModel::Kernel& kernel = process_.kernel(launch.kernel);
    if (!kernel.shown) return {};
    const auto [x, y, z] = launch.cluster;
    return Concat(symbols::DescribeLaunch(kernel.signature.name,
                                          {launch.grid, launch.block, launch.shared_bytes},
                                          process_.Stream(launch.stream)),
                  Arguments(kernel, launch.arguments), kernel.image.empty() ? "" : "  ",
                  kernel.image, Device(launch, kernel.image.empty() ? "  on " : " on "),
                  x != 0 ? Concat("  [cluster ", DescribeShape(x, y, z), "]") : "",
                  Remarks(launch));
  }

  std::string operator()(const GraphLaunch& launch) {
    if (view_.ShowsOnlyKernels()) return {};
    return Concat("graph launch: ", process_.Graph(launch.graph), " on ",
                  process_.Stream(launch.stream), Device(launch, ", "), Remarks(launch));
  }

  std::string operator()(const Call& call) {
    std::string text = Concat(call.name, "(");
    ForEachValue(call.arguments, [&](uint8_t type, std::string_view bytes) {
      text += Concat(text.back() == '(' ? "" : ", ", (type & kOutput) != 0 ? "&" : "",
                     Value(static_cast<Type>(type & ~kOutput), bytes));
    });
    const auto allocated = process_.AllocatedSince(event_.thread, StartOf(event_));
    return Concat(text, ") = ", ResultName(call.result), allocated ? Concat(", #", *allocated) : "",
                  "  ", DescribeDuration(call.duration));
  }

  std::string operator()(const Note& note) const {
    return view_.Shows(std::string(note.kernel)) ? Concat("| ", note.text) : "";
  }

  std::string operator()(const GpuSpan& span) {
    const ProcessModel::Kernel& kernel = process_.kernel(span.kernel);
    return kernel.shown ? Ran(kernel.signature.name, span) : "";
  }

  std::string operator()(const GpuTransfer& work) {
    return view_.ShowsOnlyKernels() ? "" : Ran(DescribeTransfer(work.transfer), work);
  }

  std::string operator()(const DriverCall& call) {
    if (view_.ShowsOnlyKernels()) return {};
    std::string details = call.transfer.bytes != 0 ? DescribeTransfer(call.transfer) : "";
    if (call.host_function != 0) details = Concat("host function ", call.host_function);
    if ((call.flags & Submission::kNoStream) == 0)
      details += Concat(details.empty() ? "" : ", ", process_.Stream(call.stream));
    return Concat(call.name, details.empty() ? "" : ": ", details, "  ",
                  DescribeDuration(call.duration), Remarks(call));
  }

  std::string operator()(const RangeBegin& range) const {
    return view_.ShowsOnlyKernels() ? "" : Concat("range \"", range.name, "\" begins");
  }

  std::string operator()(const RangeEnd& /*end*/) const {
    const std::optional<ProcessModel::Range>& range = process_.ended_range();
    if (!range || view_.ShowsOnlyKernels()) return {};
    return Concat("range \"", range->name, "\" ends after ",
                  DescribeDuration(event_.time - range->start));
  }

  std::string operator()(const Compilation& compilation) const {
    if (view_.ShowsOnlyKernels()) return {};
    return "the driver compiled PTX for " + DescribeDuration(compilation.duration);
  }

  std::string operator()(const auto& /*bookkeeping*/) const { return {}; }

 private:
  static std::string Device(const Submission& launch, std::string_view before) {
    return launch.device_plus_one != 0 ? Concat(before, "device ", launch.device_plus_one - 1) : "";
  }

  std::string Ran(std::string_view what, const GpuWork& work) {
    return Concat(what, " ran for ", DescribeDuration(work.duration), " on device ", work.device,
                  ", ", process_.Stream(work.stream), work.in_graph != 0 ? "  [in a graph]" : "");
  }

  std::string Remarks(const Submission& launch) const {
    const std::string line = symbols::PythonLineOf(process_.site(launch.site).text);
    return Concat((launch.flags & Submission::kCooperative) != 0 ? "  [cooperative]" : "",
                  (launch.flags & Submission::kDependent) != 0 ? "  [dependent launch]" : "",
                  (launch.flags & Submission::kViaDriver) != 0 ? "  [via the driver]" : "",
                  (launch.flags & Submission::kCaptured) != 0 ? "  [captured into a graph]" : "",
                  launch.result != 0 ? Concat("  [failed: ", ResultName(launch.result), "]") : "",
                  line.empty() ? "" : "  at " + line);
  }

  std::string Arguments(const ProcessModel::Kernel& kernel, std::string_view bytes) {
    if (!kernel.has_layout)
      return bytes.empty() ? "(?)" : Concat("(", Value(Type::kBytes, bytes), ")");
    return DescribeArguments(kernel.signature, [&](size_t index) {
      const symbols::Signature::Parameter& parameter = kernel.signature.parameters[index];
      if (parameter.size > bytes.size()) return std::string();
      const std::string_view own = bytes.substr(0, parameter.size);
      bytes.remove_prefix(parameter.size);
      return Value(parameter.type, own);
    });
  }

  std::string Value(Type type, std::string_view bytes) {
    const bool is_word = !bytes.empty() && bytes.size() <= sizeof(uint64_t);
    if (is_word && type == Type::kPointer)
      return process_.Pointer(FromBytes<uint64_t>(bytes), StartOf(event_));
    if (is_word && type == Type::kStream) return process_.Stream(FromBytes<uint64_t>(bytes));
    return DescribeValue(type, bytes, view_.full);
  }

  const Event& event_;
  ProcessModel& process_;
  const View& view_;
};

}  // namespace

std::string Describe(const Event& event, ProcessModel& process, const View& view) {
  return std::visit(Describer(event, process, view), event.record);
}

std::string DescribeTransfer(const Transfer& transfer) {
  const std::string size = transfer.bytes != 0 ? " of " + DescribeSize(transfer.bytes) : "";
  if (transfer.IsMemset()) return "memset" + size;
  return Concat("copy", size, " from ", DescribePlace(transfer.from), " to ",
                DescribePlace(transfer.to));
}

}  // namespace mycudart::trace
