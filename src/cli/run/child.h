// A program that the command starts and outlasts. It gets the signals that are sent to the command.
#pragma once
#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <csignal>
#include <optional>

namespace mycudart::cli {

class Child {
 public:
  // `become` is called in the new process, and ends in an exec or throws.
  explicit Child(absl::FunctionRef<void()> become);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Is readable when there is something for Update to do.
  int events() const { return signals_; }

  // Passes signals on, and reaps all children that have ended.
  void Update();

  // As a shell gives it, once the child has ended.
  std::optional<int> status() const { return status_; }
  int Wait();

  // Whether a signal has come since its end.
  bool is_interrupted() const { return is_interrupted_; }

 private:
  sigset_t mask_before_{};
  int signals_ = -1;
  pid_t id_ = 0;
  std::optional<int> status_;
  bool is_interrupted_ = false;
};

// Ends the command with a child's status, unless that is 0.
void ExitLikeChild(int status);

}  // namespace mycudart::cli
