#include "symbols/signature.h"

#include <gmock/gmock.h>

#include "symbols/kernel_name.h"
#include "trace/describe.h"

namespace mycudart::symbols {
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

TEST(Signature, TypesAndHostFunctionsLoseTheirNamespaces) {
  EXPECT_EQ(SourceName(DemangledName("_ZNK5Model4StepEi")), "Step");
  EXPECT_EQ(SourceName("ns::(anonymous namespace)::Pair<c10::Half, 4>"), "Pair<Half, 4>");
}

TEST(KernelName, IsTheOperationAndItsType) {
  const std::string array = ", std::array<char*, 2ul> >";
  const std::string lambda = "::{lambda()#2}::operator()() const::{lambda(";
  const std::vector<std::pair<std::string, std::string>> names = {
      {"ns::my_kernel<float, 4>", "ns::my_kernel<float, 4>"},
      {"at::native::(anonymous namespace)::max_pool_nchw<c10::Half, int>",
       "max_pool_nchw<Half, int>"},
      {"at::vectorized_elementwise_kernel<4, at::AUnaryFunctor<float, float, float, "
       "at::MulFunctor<float> >" +
           array,
       "mul<float>"},
      {"at::vectorized_elementwise_kernel<8, at::GeluCUDAKernelImpl(at::Iterator&, double)" +
           lambda + "c10::BFloat16)#1}" + array,
       "gelu<bf16>"},
      {"at::unrolled_elementwise_kernel<at::bitwise_not_kernel_cuda(at::Iterator&)" + lambda +
           "bool)#1}" + array,
       "bitwise_not<bool>"},
      {"at::vectorized_elementwise_kernel<2, at::CUDAFunctorOnSelf_add<long>" + array, "add<long>"},
      {"reduce_kernel<512, 1, ReduceOp<float, MeanOps<c10::Half, float>, unsigned int, 4> >",
       "reduce<mean, half>"},
      {"cub::DeviceScanKernel<cub::policy_hub<double, unsigned int>::Policy900, "
       "cuda::std::__4::plus<void> >",
       "scan<plus, double>"},
      {"CatArrayBatchedCopy<OpaqueType<2u>, unsigned int, 4, 64, 64>", "cat_array_batched_copy"},
      {"cutlass::Kernel2<cutlass_80_simt_sgemm_128x32_8x5_nn_align1>",
       "cutlass_80_simt_sgemm_128x32_8x5_nn_align1"},
      // A library that the rules have never met.
      {"sim::apply_kernel<256, sim::detail::AdvectVelocityFunctor<__half>, sim::Grid<3>, "
       "true>",
       "advect_velocity<half>"}};
  for (const auto& [name, readable] : names) {
    EXPECT_EQ(ReadableName(name), readable);
  }
}

TEST(KernelName, KernelsThatWouldLookAlikeAreToldApart) {
  const std::string functor = "ILi4E13AUnaryFunctorIf10MulFunctorIfEEEv";
  const std::vector<std::string> mangled = {"_Z29vectorized_elementwise_kernel" + functor + "v",
                                            "_Z27unrolled_elementwise_kernel" + functor + "v",
                                            "_Z1ki", "_Z1kf", "other"};
  const NamesByMangled names = DistinctNames(mangled);
  EXPECT_THAT(
      (std::vector{names.at(mangled[0]), names.at(mangled[1]), names.at("_Z1ki"), names.at("_Z1kf"),
                   names.at("other")}),
      ElementsAre("mul<float> [vectorized]", "mul<float> [unrolled]", "k", "k #2", "other"));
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
}  // namespace mycudart::symbols
