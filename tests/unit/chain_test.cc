// The traits of the driver's functions, and the chain of wrappers.
#include "layers/chain.h"

#include <gmock/gmock.h>

#include <set>

namespace mycudart::layers {
namespace {

using driver::Follows;
using driver::Kind;
using driver::TraitsOf;

TEST(Traits, EachFunctionIsListedOnceAndInOrder) {
  std::set<std::string_view> seen;
  for (const auto& [names, traits] : driver::internal::kFunctionGroups) {
    EXPECT_TRUE(std::ranges::is_sorted(names)) << names.front();
    for (const std::string_view name : names) EXPECT_TRUE(seen.insert(name).second) << name;
  }
}

TEST(Traits, GoByTheWholeNameWithoutItsSuffixes) {
  EXPECT_TRUE(TraitsOf("cuMemcpyDtoH_v2_ptds").Is(Kind::kCopy));
  EXPECT_TRUE(TraitsOf("cuModuleGetFunction").MayWait());
  EXPECT_FALSE(TraitsOf("cuModuleGetFunctionCount").MayWait());
  EXPECT_FALSE(TraitsOf("cuLogsRegisterCallback").Is(Kind::kAllocation));
}

TEST(Traits, ANewFunctionMayBlockAndWaitsForTheQueue) {
  EXPECT_TRUE(TraitsOf("cuCtxGetSomethingNew").Is(Kind::kOther));
  EXPECT_EQ(TraitsOf("cuCtxGetSomethingNew").follows, Follows::kEverything);
  EXPECT_EQ(TraitsOf("cuSomethingAsync", /*takes_stream=*/true).follows, Follows::kItsStream);
}

TEST(Chain, ALayerHasOneWrapperOfAFunctionAndCallsOnlyThoseBelowIt) {
  static internal::Chain chain;
  std::array<char, 4> functions{};
  const auto insert = [&](Layer layer, char& wrapper) {
    chain.Insert("cuMadeUp", layer, &wrapper, functions.data(), [](void*, bool) {});
  };
  insert(Layer::kStaging, functions[1]);
  insert(Layer::kTracker, functions[2]);
  insert(Layer::kTracker, functions[2]);
  EXPECT_THROW(insert(Layer::kTracker, functions[3]), std::logic_error);
  EXPECT_EQ(chain.Below(Layer::kCaller), &functions[2]);
  EXPECT_EQ(chain.Below(Layer::kQueue), &functions[1]);
  EXPECT_EQ(chain.Below(Layer::kStaging), functions.data());
}

}  // namespace
}  // namespace mycudart::layers
