#pragma once
#include <cstdint>

// Runs the program that the seed stands for. Returns a digest of every byte and error it has seen.
uint64_t RunRandomProgram(unsigned seed);
uint64_t RunOnSharedStreams(unsigned seed);
