#include "recorder/recorder.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <numeric>

#include "base/log.h"
#include "base/no_cancel.h"
#include "driver/mirror.h"

namespace mycudart::recorder {

constinit thread_local ThreadState this_thread;

namespace {

constinit pthread_key_t thread_exit_key{};

void CloseAppender(void* /*unused*/) {
  this_thread.appender.Close();
  this_thread.closes_at_exit = this_thread.has_recorded_launch = false;
}

std::string_view AsBytes(std::span<const uint32_t> sizes) {
  return {reinterpret_cast<const char*>(sizes.data()), sizes.size_bytes()};
}

}  // namespace

Recorder* Recorder::Get() noexcept {
  static Recorder* const recorder = []() -> Recorder* {
    try {
      return trace::IsRequested() ? new Recorder : nullptr;
    } catch (const std::exception& exception) {
      Guarded([&] {
        Log(LogLevel::kError,
            Concat(Printable(exception.what()), ". The program goes on untraced"));
      });
      return nullptr;
    }
  }();
  return recorder;
}

Recorder::Recorder() : settings_(trace::ReadSettings()) {
  if (settings_.root == 0) trace::BeginTrace(settings_);
  born_ = trace::Now();
  if (settings_.output.empty()) {
    formatter_.emplace(settings_.view, settings_.root);
  } else {
    recording_.emplace(settings_.output);
  }
  pthread_key_create(&thread_exit_key, CloseAppender);
  pthread_atfork([] { Get()->kernels_mutex_.lock(), Get()->print_mutex_.lock(); },
                 [] { Get()->print_mutex_.unlock(), Get()->kernels_mutex_.unlock(); },
                 [] {
                   Recorder& self = *Get();
                   self.print_mutex_.unlock();
                   self.kernels_mutex_.unlock();
                   this_thread.appender.CloseInChild();
                   this_thread.has_recorded_launch = false;
                   self.announced_ = false;
                   self.born_ = trace::Now();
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
  static constinit std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (announced_) return;
  Emit(born_ - settings_.origin, trace::Process{program_invocation_short_name});
  announced_ = true;
}

void Recorder::Print(uint64_t time, const trace::Record& record) {
  const std::scoped_lock lock(print_mutex_);
  if (!formatter_) return;
  const std::string line = formatter_->Format(
      {static_cast<uint32_t>(getpid()), static_cast<uint32_t>(gettid()), time, record});
  const NoCancel no_cancel;
  std::fputs(line.c_str(), stderr);
}

const trace::KnownKernel* Recorder::Define(std::string_view name, std::string_view image,
                                           std::span<const uint32_t> sizes) {
  const bool has_layout = sizes.data() != nullptr;
  const std::string key = Concat(name, "\n", image, has_layout ? "\n" : "", AsBytes(sizes));
  const std::scoped_lock lock(kernels_mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return &found->second;

  trace::KnownKernel kernel{kernels_.size() + 1,
                            trace::NameMatches(std::string(name), settings_.view.kernel),
                            {},
                            std::accumulate(sizes.begin(), sizes.end(), size_t{0})};
  if (has_layout) kernel.sizes.emplace(sizes.begin(), sizes.end());
  if (kernel.shown)
    Write(trace::Now(),
          trace::KernelDefinition{kernel.id, name, image, has_layout, AsBytes(sizes)});
  return &kernels_.emplace(key, std::move(kernel)).first->second;
}

void Recorder::WriteWhole(uint64_t clock, trace::Submission submission,
                          const trace::KnownKernel& kernel, const CUlaunchConfig& config,
                          void* const* arguments, std::string_view buffer) {
  NoteLaunch();
  trace::Launch launch = MakeLaunch(submission, kernel, config);
  launch.arguments = buffer;
  std::string bytes;
  // The driver may have refused the launch because one is missing.
  if (arguments != nullptr && kernel.sizes &&
      std::count(arguments, arguments + kernel.sizes->size(), nullptr) == 0) {
    bytes.resize(kernel.total_size);
    trace::Scattered{arguments, *kernel.sizes, kernel.total_size}.CopyTo(bytes.data());
    launch.arguments = bytes;
  }
  Write(clock, launch);
  this_thread.has_recorded_launch = recording_.has_value();
}

void Recorder::WriteGraphLaunch(uint64_t clock, const trace::Submission& submission,
                                CUgraphExec graph) {
  if (!settings_.view.kernel.empty()) return;
  NoteLaunch();
  Write(clock, trace::GraphLaunch{submission, Address(graph)});
}

void Recorder::NoteLaunch() {
  if (saw_launches_.load(std::memory_order_relaxed)) [[likely]]
    return;
  saw_launches_ = true;
  if (recording_) std::atomic_ref(recording_->header().has_launches) = 1;
}

bool Recorder::SawLaunches() {
  return recording_ ? std::atomic_ref(recording_->header().has_launches) != 0
                    : saw_launches_.load();
}

}  // namespace mycudart::recorder
