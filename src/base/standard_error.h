// Writing to stderr in a way that the program cannot notice.
#pragma once
#include <string_view>

namespace mycudart {

// Writes in one piece if it can, and not through the C library's stream, whose orientation that
// would fix. It raises no signal, leaves errno alone, and writes nothing if descriptor 2 may have
// become one of the program's own files.
void WriteToStderr(std::string_view text);

}  // namespace mycudart
