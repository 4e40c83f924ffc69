#pragma once
#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace mycudart::shim {

// Exports are numbered in the order of their names, and the spare stubs follow them.
// The first of those are for libmycudart_newer.so.
#define MYCUDART_SPARE_STUBS 384
#define MYCUDART_NAMED_STUBS 128
#define MYCUDART_TEXT(number) #number
#define MYCUDART_REPEAT(times) ".rept " MYCUDART_TEXT(times) "\n"
inline constexpr size_t kSpareStubs = MYCUDART_SPARE_STUBS;
inline constexpr size_t kNamedStubs = MYCUDART_NAMED_STUBS;
inline constexpr size_t kStubBytes = 32;
void* StubAddress(size_t number);

// Any driver function can be called through this type. Its arguments are at most two floating-point
// numbers, and sixteen words of integers, pointers and structs.
using Word = uint64_t;
using AnyFunction = CUresult(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                             Word, Word, Word, Word, double, double);

// Where every stub leads. The bits of `number` are the export's number.
extern "C" CUresult mycudartForward(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h,
                                    Word i, Word j, Word k, Word l, Word m, Word n, Word o, Word p,
                                    double x, double y, float number);

}  // namespace mycudart::shim
