// Opening libcuda.so.1, and finding its functions.
#pragma once
#include <string>

#include "driver/status.h"

namespace mycudart::driver {

// Opens the driver and initialises it. This must succeed before any other driver call; if it
// fails, `why` says why, with the remedy. Threads may call it at the same time, and again.
Status Load(std::string* why);

// The shim's way, in place of Load: takes a driver that is open. False if it is older than CUDA 12.
bool Adopt(void* library);

// The newest CUDA version that the driver supports, as in CUDA_VERSION. It is 0 until a driver has
// been found.
int Version();

// "13.0" for 13000.
std::string VersionText(int version);

// Finds that version of a driver function, or returns kLacking. Like any driver call, this fails
// once the driver has shut down at exit.
inline constexpr auto kLacking = static_cast<CUresult>(cudaErrorCallRequiresNewerDriver);
CUresult Lookup(const char* name, int version, cuuint64_t flags, void** function);
void ReportLacking(const char* name, int version) noexcept;

// Whether AddressSanitizer is why cuInit has given that result.
bool IsSanitizersFault(CUresult init);
inline constexpr const char* kSanitizerRemedy =
    "the driver cannot start, because AddressSanitizer protects addresses that it needs. Set "
    "ASAN_OPTIONS=protect_shadow_gap=0";

}  // namespace mycudart::driver
