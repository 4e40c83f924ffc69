#include "trace/signature.h"

#include <gmock/gmock.h>

#include "trace/describe.h"

namespace mycudart::trace {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

Signature Read(const std::string& mangled, const std::vector<uint32_t>& sizes) {
  return ReadSignature(mangled, sizes);
}

TEST(Signature, SplitsATemplatesNameFromItsParameters) {
  const Signature signature =
      Read("_ZN12_GLOBAL__N_11kIfEEvPKT_St4pairIifEPFviiEPKPi", {8, 8, 8, 8});
  EXPECT_EQ(signature.name, "(anonymous namespace)::k<float>");
  EXPECT_THAT(signature.parameters, ElementsAre(FieldsAre("const float*", Type::kPointer, 8),
                                                FieldsAre("std::pair<int, float>", Type::kBytes, 8),
                                                FieldsAre("void (*)(int, int)", Type::kBytes, 8),
                                                FieldsAre("int* const*", Type::kPointer, 8)));
}

TEST(Signature, CountsParametersOnlyIfTheNameTells) {
  EXPECT_EQ(CountParameters("_Z1kv"), 0);
  EXPECT_EQ(CountParameters("_Z1kPfSt4pairIifE"), 2);
  EXPECT_EQ(CountParameters("_Z1kIJEEviDpT_"), 1);
  EXPECT_EQ(CountParameters("plain"), std::nullopt);
}

TEST(Signature, AbbreviationsKeepWhatTellsKernelsApart) {
  EXPECT_EQ(ShortName("_ZNK5Model4StepEi"), "Step");
  EXPECT_EQ(Abbreviate("ns::(anonymous namespace)::scatter<c10::Half, 4>"), "scatter<Half, 4>");
  EXPECT_EQ(
      Abbreviate("at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<float, "
                 "float, float, at::native::binary_internal::MulFunctor<float> >, "
                 "std::array<char*, 2ul> >"),
      "vectorized_elementwise_kernel<AUnaryFunctor, float, MulFunctor>");
  EXPECT_EQ(
      Abbreviate("at::native::vectorized_elementwise_kernel<4, at::native::sin_kernel_cuda(at::"
                 "TensorIteratorBase&)::{lambda()#2}::operator()() const::{lambda(c10::"
                 "BFloat16)#1}, std::array<char*, 2ul> >"),
      "vectorized_elementwise_kernel<sin_kernel_cuda, BFloat16>");
}

TEST(Signature, ATypeThatDisagreesWithTheImageIsInDoubt) {
  EXPECT_THAT(Read("_Z1kPfl", {4, 4}).parameters,
              ElementsAre(FieldsAre("", Type::kBytes, 4), FieldsAre("", Type::kBytes, 4)));
  EXPECT_THAT(Read("_Z1kii", {4}).parameters, ElementsAre(FieldsAre("", Type::kBytes, 4)));
  EXPECT_THAT(Read("triton(int)", {4}).parameters, ElementsAre(FieldsAre("", Type::kBytes, 4)));
}

TEST(Signature, OnlyLongNamesAreShortenedAndFromTheInside) {
  const std::string filler(60, 'x');
  EXPECT_EQ(Shorten("a<b<c>>"), "a<b<c>>");
  EXPECT_EQ(Shorten("a<4, b<" + filler + ">>::d"), "a<4, b<...>>::d");
  EXPECT_EQ(Shorten("a<" + filler + ">"), "a<...>");
  EXPECT_EQ(Shorten(std::string(500, 'x')).size(), 123);
}

TEST(Durations, HaveThreeDigits) {
  EXPECT_THAT((std::vector{DescribeDuration(999), DescribeDuration(3210), DescribeDuration(999'600),
                           DescribeDuration(12'400'000'000)}),
              ElementsAre("999ns", "3.21us", "1.00ms", "12.4s"));
}

TEST(Signature, LongNamesAndLocalKernelsKeepTheirTypes) {
  const uint32_t sizes[] = {8, 4};
  for (const std::string& mangled :
       {"_Z2000" + std::string(2000, 'k') + "Pif", std::string("__nv_static_2_ab__Z1kPif")}) {
    const Signature signature = ReadSignature(mangled, sizes);
    EXPECT_EQ(signature.name[0], 'k');
    EXPECT_EQ(signature.parameters[0].type_name, "int*");
    EXPECT_EQ(signature.parameters[1].type, Type::kFloat);
  }
}

}  // namespace
}  // namespace mycudart::trace
