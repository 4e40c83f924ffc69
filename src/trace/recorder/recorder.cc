#include "trace/recorder/recorder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/log.h"
#include "base/standard_error.h"
#include "base/thread_id.h"
#include "output/name.h"

namespace mycudart::recorder {

namespace {

constinit pthread_key_t thread_exit_key{};

void CloseAppender(void* /*unused*/) {
  this_thread.appender.Close();
  this_thread.closes_at_exit = false;
}

std::string_view AsBytes(std::span<const uint32_t> sizes) {
  return {reinterpret_cast<const char*>(sizes.data()), sizes.size_bytes()};
}

void Complain(const std::exception& exception, std::string_view consequence = "") noexcept {
  Guarded([&] { Log(LogLevel::kError, Concat(Printable(exception.what()), consequence)); });
}

constexpr std::string_view kUntraced = ". The program goes on untraced";

}  // namespace

const char* RecorderPath() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&RecorderPath), &self);
  return self.dli_fname;
}

Recorder* Recorder::Get() noexcept {
  static Recorder* const recorder = []() -> Recorder* {
    try {
      return trace::IsRequested() ? new Recorder : nullptr;
    } catch (const std::exception& exception) {
      Complain(exception, kUntraced);
      return nullptr;
    }
  }();
  return recorder;
}

Recorder::Recorder() : settings_(trace::ReadSettings()) {
  if (settings_.root == 0) {
    settings_.output = ExpandOutputName(settings_.output);
    trace::BeginTrace(settings_);
  }
  born_ = trace::Now();
  if (settings_.output.empty()) {
    formatter_.emplace(settings_.view, settings_.root);
  } else {
    file_.emplace(settings_.output, settings_.origin);
  }
  pthread_key_create(&thread_exit_key, CloseAppender);
  PrepareForForks();
  on_exit([](int status, void* /*unused*/) { Guarded([=] { Get()->Finish(status); }); }, nullptr);
}

// A lock that another thread held during a fork would stay locked in the child for good.
void Recorder::PrepareForForks() {
  static constexpr auto kLock = [] {
    Get()->window_mutex_.lock();
    Get()->kernels_mutex_.lock();
    Get()->announce_mutex_.lock();
    Get()->print_mutex_.lock();
  };
  static constexpr auto kUnlock = [] {
    Get()->print_mutex_.unlock();
    Get()->announce_mutex_.unlock();
    Get()->kernels_mutex_.unlock();
    Get()->window_mutex_.unlock();
  };
  pthread_atfork(kLock, kUnlock, [] {
    kUnlock();
    this_thread.appender.CloseInChild();
    if (Get()->formatter_) Get()->formatter_->Flush();  // Those are the parent's to print.
    Get()->announced_ = false;
    Get()->born_ = trace::Now();
  });
}

bool Recorder::IsRoot() const { return settings_.root == static_cast<uint32_t>(getpid()); }

trace::Appender& Recorder::ThisThreadsAppender() {
  if (!this_thread.closes_at_exit) [[unlikely]]
    this_thread.closes_at_exit = pthread_setspecific(thread_exit_key, &this_thread.appender) == 0;
  return this_thread.appender;
}

// Only now, so that a process that never uses CUDA leaves no trace.
void Recorder::Announce() {
  const std::scoped_lock lock(announce_mutex_);
  if (announced_) return;
  OpenRecording();
  const uint64_t some = settings_.view.HidesKernels() ? trace::Process::kSomeKernels : 0;
  Emit(born_ - settings_.origin,
       trace::Process{program_invocation_short_name, trace::Process::kHasIds | some});
  announced_ = true;
}

void Recorder::OpenRecording() try {
  if (file_ && !std::exchange(tried_to_open_, true)) recording_ = file_->Open();
  if (recording_) recording_->Join();  // A forked child has its parent's.
} catch (const std::exception& exception) {
  Complain(exception, kUntraced);
}

void Recorder::Print(uint64_t time, const trace::Record& record) {
  const std::scoped_lock lock(print_mutex_);
  if (!formatter_) return;
  const std::string line = formatter_->Format(
      {static_cast<uint32_t>(getpid()), static_cast<uint32_t>(ThreadId()), time, record});
  WriteToStderr(line);
}

const trace::KnownKernel* Recorder::Define(
    std::string_view name, std::string_view image,
    std::optional<std::span<const image::Parameter>> parameters) {
  trace::KnownKernel kernel;
  if (parameters) {
    std::vector<uint32_t>& sizes = kernel.sizes.emplace();
    for (const auto [offset, size] : *parameters) {
      kernel.offsets.push_back(offset);
      sizes.push_back(size);
    }
  }
  const bool has_layout = kernel.sizes.has_value();
  const auto sizes = has_layout ? std::span(*kernel.sizes) : std::span<uint32_t>();
  const std::string key = Concat(name, "\n", image, "\n", has_layout ? Concat(sizes.size()) : "",
                                 "\n", AsBytes(sizes), AsBytes(kernel.offsets));
  const std::scoped_lock lock(kernels_mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return &found->second;

  kernel.id = kernels_.size() + 1;
  kernel.shown = settings_.view.Shows(std::string(name));
  kernel.total_size = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
  if (kernel.shown)
    Write(trace::Now(),
          trace::KernelDefinition{kernel.id, name, image, has_layout, AsBytes(sizes)});
  return &kernels_.emplace(key, std::move(kernel)).first->second;
}

void Recorder::WriteLaunch(uint64_t clock, const trace::Submission& submission,
                           const trace::LaunchReport& report) {
  if (report.kernel != nullptr && report.kernel->shown) {
    NoteLaunch();
    WriteKernelLaunch(clock, submission, report);
  } else if (report.graph != 0 && !settings_.view.ShowsOnlyKernels()) {
    NoteLaunch();
    Write(clock, trace::GraphLaunch{submission, report.graph});
  }
}

bool Recorder::AskWindow(uint64_t clock, uint64_t correlation) {
  const std::scoped_lock lock(window_mutex_);
  if (window_.AdvanceTo(clock - settings_.origin)) Write(clock, trace::WindowOpens{});
  return window_.Includes(correlation);
}

void Recorder::NoteSubmitted(uint64_t clock, uint64_t correlation) {
  if (settings_.view.window.IsWhole()) return;
  AskWindow(clock, 0);
  const std::scoped_lock lock(window_mutex_);
  window_.NoteSubmitted(correlation);
}

void Recorder::SetProfiling(bool on) {
  const uint64_t now = trace::Now();
  Write(now, trace::ProfilerSwitch{on});
  std::unique_lock lock(window_mutex_);
  window_.SetProfiling(on);
  lock.unlock();
  IsInWindow(now);
}

void Recorder::WriteKernelLaunch(uint64_t clock, const trace::Submission& submission,
                                 const trace::LaunchReport& report) {
  EnsureAnnounced();
  const trace::KnownKernel& kernel = *report.kernel;
  trace::Launch launch = MakeLaunch(submission, report);
  // As a rule, the arguments go from where the program has them straight into the file.
  if (recording_ && kernel.sizes && report.arguments != nullptr && submission.result == 0) {
    ThisThreadsAppender().Append(*recording_, clock - settings_.origin, launch,
                                 {report.arguments, *kernel.sizes, kernel.total_size});
    return;
  }
  const std::string bytes = GatherArguments(report);
  launch.arguments = bytes;
  Write(clock, launch);
}

void Recorder::NoteLaunch() {
  if (saw_launches_.load(std::memory_order_relaxed)) [[likely]]
    return;
  EnsureAnnounced();
  saw_launches_ = true;
  if (recording_) std::atomic_ref(recording_->header().has_launches) = 1;
}

void Recorder::Finish(int status) try {
  const std::scoped_lock lock(announce_mutex_, print_mutex_);
  if (formatter_) WriteToStderr(formatter_->Flush());
  if (IsRoot()) {
    // A run that succeeds replaces an older recording even with an empty one, or that would pass
    // for this run's.
    if (file_ && status == 0 && !file_->Header()) OpenRecording();
    SayIfEmpty();
  }
  if (!file_ || !(tried_to_open_ || IsRoot())) return;
  if (recording_) recording_->Leave();
  file_->Publish();
} catch (const std::runtime_error& error) {
  Complain(error);
}

void Recorder::SayIfEmpty() const {
  // Other processes' launches count only in a recording.
  const std::optional<trace::FileHeader> header = file_ ? file_->Header() : std::nullopt;
  if (saw_launches_ || (header && header->has_launches != 0)) return;
  std::string message = "no launch was seen" + settings_.view.DescribePatterns();
  if (!settings_.view.window.IsWhole()) message += " in the chosen part of the run";
  if (!file_) message += Concat(" in ", program_invocation_short_name, " itself");
  if (file_ && !header) message += Concat(", and ", settings_.output, " is left as it was");
  Log(LogLevel::kError, Printable(message));
}

}  // namespace mycudart::recorder
