// This folder has all that differs between the CUDA 12 build and the CUDA 13 one. The rest of the
// source is written against 13's names and signatures.
//
//   major.h       facts and behaviour
//   names.h       the names that 12 has for 13's functions
//   properties.h  the fields of cudaDeviceProp that only one has
//   cuda12.cc     the functions that only 12 has, or has with other signatures
//   cuda13.cc     the same for 13
//   cuda13_minor.cc  what 13.1 and later add
#pragma once
#include <cuda.h>
#include <driver_types.h>

namespace mycudart::major {

inline constexpr int kNumber = CUDA_VERSION / 1000;

// The oldest driver that has every function that this build calls: by the CUDA version that it
// supports, and by its release.
inline constexpr int kOldestDriverVersion = kNumber == 12 ? 12080 : 13000;
inline constexpr int kOldestDriverRelease = kNumber == 12 ? 570 : 580;

// That the toolkit compiles for.
inline constexpr int kOldestGpu = kNumber == 12 ? 50 : 75;

// 12 itself refuses a grid or block that no GPU takes. 13 leaves that to the driver, which has
// another code for it, and spoils a capture.
inline constexpr bool kChecksShapes = kNumber == 12;

// Whether a size of shared memory that has over 32 bits is cut to them. If not, it is refused.
inline constexpr bool kCutsSharedSize = CUDA_VERSION < 13050;

// CU_COMPUTE_FAMILY_TARGET_BASE, which 12.8's header lacks.
inline constexpr int kFamilyTargetBase = 0x20000;

// For a variable that was registered, but is not in the image.
inline constexpr cudaError_t kMissingVariable =
    kNumber == 12 ? cudaErrorInvalidSymbol : cudaErrorSymbolNotFound;

}  // namespace mycudart::major
