#include "bench/worker.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/text.h"

namespace mycudart::bench {

Worker::Worker(std::vector<std::string> command, bool quiet) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  channel_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (quiet) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  if (posix_spawnp(&process_, arguments[0], &actions, nullptr, arguments.data(), environ) != 0)
    process_ = 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
}

Worker::~Worker() {
  close(channel_);
  if (process_ != 0) waitpid(process_, nullptr, 0);
}

void Worker::Tell(const std::string& workload, size_t size) const {
  const std::string request = Concat(workload, " ", size, "\n");
  send(channel_, request.data(), request.size(), MSG_NOSIGNAL);  // Hear notices a failure.
}

void Worker::Dismiss() const { shutdown(channel_, SHUT_RDWR); }

double Worker::Hear() const {
  std::string answer;
  for (char c = 0; c != '\n'; answer += c) {
    if (read(channel_, &c, 1) != 1) return -1;
  }
  char* end = nullptr;
  const double number = std::strtod(answer.c_str(), &end);
  return *end == '\n' ? number : -1;
}

}  // namespace mycudart::bench
