#include "symbols/demangle.h"

#include <gmock/gmock.h>
#include <pthread.h>

#include "base/text.h"

namespace mycudart {
namespace {

std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

// Programs launch from threads and fibres with little stack.
std::string DemangleOnASmallStack(std::string name) {
  const auto run = [](void* argument) -> void* {
    auto& text = *static_cast<std::string*>(argument);
    text = Demangle(text);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_t thread{};
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &name), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return name;
}

TEST(Demangle, ChangesOnlyMangledNames) {
  EXPECT_EQ(Demangle("_Z3addPfi"), "add(float*, int)");
  EXPECT_EQ(Demangle("f"), "f");
  EXPECT_EQ(Demangle("_Z"), "_Z");
}

TEST(Demangle, DropsWhatSeparateCompilationPutsBeforeALocalKernel) {
  EXPECT_EQ(Demangle("__nv_static_21__1a2b3c4d_4_a_cu_main__ZN12_GLOBAL__N_14fillEPi"),
            "(anonymous namespace)::fill(int*)");
  EXPECT_EQ(Demangle("__nv_static_4__Z_Z__Z4fillPi"), "fill(int*)");
  EXPECT_EQ(Demangle("__nv_static_2_ab_plain"), "plain");
  for (const char* other : {"__nv_static_", "__nv_static_x", "__nv_static_9_ab__Z1fv",
                            "__nv_static_2_ab_", "__nv_static_99999999999999999999_a__Z1fv"})
    EXPECT_EQ(Demangle(other), other);
}

TEST(Demangle, TakesNamesOfTensOfKilobytes) {
  const std::string type(100, 'T');
  EXPECT_EQ(DemangleOnASmallStack(Concat("_Z1kI", Repeated("100" + type, 600), "EvPi")),
            Concat("void k<", Repeated(type + ", ", 599), type, ">(int*)"));
}

TEST(Demangle, LeavesWhatIsBeyondItsLimitsAsItIs) {
  // Each parameter is a pair of the one before.
  std::string doubling = "_Z1k1PIiiE";
  for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    doubling += Concat("S_IS", std::string(1, last), "_S", std::string(1, last), "_E");
  EXPECT_THAT(Demangle(doubling.substr(0, 20)), testing::HasSubstr("P<P<int, int>, P<int, int> >"));
  EXPECT_TRUE(Demangle(doubling) == doubling);

  for (const std::string& name :
       {Concat("_Z1k", Repeated("P", 65000), "i"), Concat("_Z1k", Repeated("1aI", 20000)),
        Concat("_Z1k", Repeated("F", 65000)), Concat("_Z1kIiEv", Repeated("RT_1aIiE", 8000)),
        Concat("_Z70000", Repeated("k", 70000), "v")})
    EXPECT_TRUE(DemangleOnASmallStack(name) == name) << name.substr(0, 20);
}

}  // namespace
}  // namespace mycudart
