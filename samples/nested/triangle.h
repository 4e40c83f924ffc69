#pragma once

// 1 + 2 + ... + n. Defined in another file than its caller, which takes -rdc.
__device__ int triangle(int n);
