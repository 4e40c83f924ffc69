// Warnings of code in the process that was built for another version of CUDA than ours.
#pragma once

namespace mycudart {

// Says so, once, if a CUDA runtime of another major version is loaded. Its symbols have another
// version, so the code that uses it never reaches us, and whoever preloaded us should know.
void WarnOfOtherMajor();

// Says so, once, if `toolkit` is a later minor version than ours: 13050 for 13.5. Such code may
// read a struct's field that we take for padding. `code` is any address in its file.
void WarnOfNewerToolkit(int toolkit, const void* code);

}  // namespace mycudart
