// Frameworks that go straight to the driver, under the shim. The scenarios are in
// sources/framework_scenarios.py.
#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

struct Scenario {
  std::string name;
  std::string package;
  std::string launch;  // A pattern for the line of a kernel that it launches once.
  bool can_fault;
  bool copies_pageable_memory = true;
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

using Framework = testing::TestWithParam<Scenario>;

TEST_P(Framework, GivesTheSameBitsAndGetsEachLayer) {
  const Scenario& scenario = GetParam();
  SKIP_WITHOUT_GPU();
  const char* check = "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))";
  if (Execute({"python3", "-c", check, scenario.package}).status != 0)
    GTEST_SKIP() << "It needs " << scenario.package;
  const Words python = {"python3", TestSource("framework_scenarios.py"), scenario.name};
  const Words environment = {"XLA_PYTHON_CLIENT_PREALLOCATE=false", "MYCUDART_COPY_THREADS=4"};
  const Outcome alone = Execute(python, environment);
  ASSERT_EQ(alone.status, 0) << alone;

  const Outcome fast = Execute(Words{kCommand, "run", "--fast"} + python,
                               environment + Words{"MYCUDART_BATCH_WAIT_US=50"});
  EXPECT_EQ(fast.out, alone.out) << fast;

  const Outcome traced = Execute(Words{kCommand, "trace"} + python + Words{"fault"}, environment);
  EXPECT_EQ(traced.out, alone.out) << traced;
  EXPECT_THAT(Lines(traced.err), testing::Contains(testing::ContainsRegex(scenario.launch)))
      << traced;
  EXPECT_THAT(traced.err, AllOf(Not(HasSubstr("CUPTI")), Not(HasSubstr("cannot load")),
                                Not(HasSubstr("(unknown kernel)")), Not(HasSubstr(">>>(?)"))));
  EXPECT_EQ(traced.err.find("0 copies staged") == std::string::npos,
            scenario.copies_pageable_memory)
      << traced;
  const size_t report = traced.err.find("mycudart: the GPU has faulted");
  ASSERT_EQ(report != std::string::npos, scenario.can_fault) << traced;
  if (scenario.can_fault) {
    EXPECT_THAT(traced.err.substr(report), testing::ContainsRegex("twice[^\n]*<<<1, "));
  }
  std::cout << traced.err.substr(0, 3000);
}

INSTANTIATE_TEST_SUITE_P(
    OnAGpu, Framework,
    testing::Values(Scenario{"cupy", "cupy", "twice<<<.*\\(float\\* #1, int 5\\)", true},
                    Scenario{"jax", "jax", "fusion.*via the driver", false, false},
                    Scenario{"numba", "numba_cuda", "twice.*via the driver", true},
                    Scenario{"triton", "triton", "twice<<<.*via the driver", true},
                    Scenario{"compile", "triton", "triton_.*via the driver", false},
                    Scenario{"nccl", "torch", "oneRankReduce.*via the driver", false}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace mycudart::test
