#pragma once
#include <sys/syscall.h>
#include <unistd.h>

namespace mycudart {

// As gettid, which glibc has only since 2.30.
inline pid_t ThreadId() { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace mycudart
