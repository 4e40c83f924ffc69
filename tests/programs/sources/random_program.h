#pragma once
#include <cstdint>

// Runs the program that the seed stands for. Returns a digest of every byte and error it has seen.
uint64_t RunRandomProgram(unsigned seed);
uint64_t RunOnSharedStreams(unsigned seed);

// Null unless foreign_work.cu is preloaded. It leaves words that were all equal so.
extern "C" [[gnu::weak]] int DoForeignWork(unsigned* words, size_t count, cudaStream_t stream,
                                           unsigned choice);
