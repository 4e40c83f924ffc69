// What the tests of arrays, textures and shaped copies share.
#pragma once
#include <random>
#include <sstream>

#include "conformance/conformance.h"

namespace mycudart::test {

constexpr cudaChannelFormatDesc kFloat{32, 0, 0, 0, cudaChannelFormatKindFloat};
constexpr cudaChannelFormatDesc kByte{8, 0, 0, 0, cudaChannelFormatKindUnsigned};
constexpr cudaChannelFormatDesc kCompressed{8, 8, 8, 8,
                                            cudaChannelFormatKindUnsignedBlockCompressed1};

struct Array : Owned<cudaArray_t, cudaFreeArray> {
  Array(const cudaChannelFormatDesc& channels, cudaExtent extent, unsigned flags = 0) {
    EXPECT_OK(cudaMalloc3DArray(&*this, &channels, extent, flags));
  }
};

// Each kind with each of the layouts that some kind takes, and some that none does.
inline std::vector<cudaChannelFormatDesc> ManyChannelDescriptions() {
  std::vector<cudaChannelFormatDesc> all;
  for (int number = 0; number <= 32; ++number) {
    const auto kind = static_cast<cudaChannelFormatKind>(number);
    for (const int b : {8, 16, 32, 64}) {
      all.insert(all.end(),
                 {{b, 0, 0, 0, kind}, {b, b, 0, 0, kind}, {b, b, b, 0, kind}, {b, b, b, b, kind}});
    }
    all.insert(all.end(), {{10, 10, 10, 2, kind},
                           {0, 0, 0, 0, kind},
                           {8, 0, 8, 0, kind},
                           {8, 16, 0, 0, kind},
                           {-8, 0, 0, 0, kind}});
  }
  return all;
}

// Numbers as one line of text, so that a difference can be read.
std::string Line(const auto&... numbers) {
  std::ostringstream line;
  ((line << numbers << ' '), ...);
  return line.str();
}

inline std::string Text(const cudaChannelFormatDesc& d) {
  return Line(d.x, d.y, d.z, d.w, "kind", d.f);
}

// Compares the two runtimes on many inputs, and reports the first few differences.
class Sweep {
 public:
  ~Sweep() { EXPECT_EQ(differences_, 0) << "of " << cases_; }
  void Compare(const std::string& input, const std::string& ours, const std::string& nvidias) {
    ++cases_;
    if (ours != nvidias && ++differences_ <= 12) {
      ADD_FAILURE() << input << "\n  gives " << ours << "\n  NVIDIA's " << nvidias;
    }
  }

  template <typename T>
  T Pick(std::initializer_list<T> values) {
    return values.begin()[random_() % values.size()];
  }

 private:
  std::mt19937 random_{13};
  int cases_ = 0;
  int differences_ = 0;
};

}  // namespace mycudart::test
