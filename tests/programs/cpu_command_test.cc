// Choosing the CPU device, and mycudart nvcc.
#include <fstream>

#include "programs/cpu.h"

namespace mycudart::test {
namespace {

constexpr const char* kVectorAdd = MYCUDART_BUILD_DIR "/samples/vector_add";
constexpr const char* kAllRight = "vector_add: 1024 of 1024 results are right\n";

TEST_F(CpuDevice, IsChosenByTheVariableForAProgramThatIsOnlyLinked) {
  for (const char* setting : {"MYCUDART_CPU=1", "MYCUDART_CPU= Yes ", "MYCUDART_CPU=SM_86"})
    EXPECT_EQ(Execute({kVectorAdd}, {setting}).out, kAllRight) << setting;

  ASSERT_TRUE(Nvcc(Words{Source("samples/vector_add.cu"), "-o", app_} + LinkStatic()));
  EXPECT_EQ(Execute({app_}, {"MYCUDART_CPU=1", "PATH=" MYCUDART_BUILD_DIR "/bin"}).out, kAllRight);
  EXPECT_THAT(Execute({app_}, {"MYCUDART_CPU=1", "PATH=/none"}).err,
              HasSubstr("Start it with mycudart run --cpu"));
  EXPECT_THAT(Command({"doctor"}, {"MYCUDART_CPU=1"}).out,
              HasSubstr("GPU 0 is mycudart CPU device, sm_90"));
}

TEST_F(CpuDevice, IsNeverChosenSilentlyButIsNamedWhereThereIsNoGpu) {
  if (GpuArchitecture() != 0) GTEST_SKIP() << "This machine has a GPU.";
  const Outcome outcome = Command({"run", kVectorAdd});
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("mycudart run --cpu"));
}

TEST_F(CpuDevice, ReportsTheGpusThatAreAskedForAndVisible) {
  std::ofstream(folder_ / "my gpus.CU")
      << "#include <cstdio>\r\nint main() {\r\n"
         "cudaDeviceProp p; for (int i = 0; cudaGetDeviceProperties(&p, i) == 0; ++i) "
         "std::printf(\"%d%d \", p.major, p.minor); }";
  ASSERT_TRUE(Build({"-x", "cu", folder_ / "my gpus.CU"}));
  const auto gpus = [&](const Words& options, const Words& environment = {}) {
    return Command(Words{"run"} + options + Words{app_}, environment).out;
  };
  EXPECT_EQ(gpus({"--cpu"}), "90 ");
  EXPECT_EQ(gpus({"--cpu=sm_86,8.0"}), "86 80 ");
  EXPECT_EQ(gpus({"--cpu=sm_75", "--cpu=SM_120"}), "75 120 ");
  EXPECT_EQ(gpus({"--cpu=75,80,86"}, {"CUDA_VISIBLE_DEVICES=2,0,7,1"}), "86 75 ");
  EXPECT_EQ(Command({"run", "--cpu=sm_89", folder_ / "my gpus.CU"}).out, "89 ");

  const Outcome wrong = Command({"run", "--cpu=hopper", app_});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr("such as sm_86,sm_90, not \"hopper\""));
}

TEST_F(CpuDevice, ATraceExplainsWhyThePtxIsChosen) {
  const Outcome outcome = Command({"trace", "--cpu", "--explain", Source("samples/vector_add.cu")});
  EXPECT_EQ(outcome.out, kAllRight);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("since the CPU device runs PTX"), HasSubstr("vector_add<<<4, 256")));
}

TEST_F(CpuDevice, ASourceThatDoesNotCompileIsNotRun) {
  std::ofstream(folder_ / "wrong.cu") << "int main() { return absent; }";
  const Outcome outcome = Command({"run", "--cpu", folder_ / "wrong.cu"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("absent"), HasSubstr("wrong.cu could not be compiled")));
  EXPECT_THAT(Command({"run", "--cpu", "none.cu"}).err, HasSubstr("there is no file none.cu"));
}

TEST_F(CpuDevice, AProgramWithNvidiasRuntimeInsideGetsTheCommandThatMendsIt) {
  const Outcome outcome = Command({"run", "--cpu", MYCUDART_BUILD_DIR "/tests/traced_default"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex("mycudart: [^\n]* Link it again: mycudart nvcc -o [^\n]*\n"));
}

TEST_F(CpuDevice, AProgramWithoutPtxGetsTheCommandThatMendsIt) {
  const Words only_machine_code = {"-gencode", "arch=compute_90,code=sm_90",
                                   Source("samples/vector_add.cu")};
  ASSERT_TRUE(Nvcc(only_machine_code + Words{"-cudart", "shared", "-o", app_}));
  const std::string message = Command({"run", "--cpu", app_}).err;
  EXPECT_THAT(message,
              AllOf(HasSubstr("the CPU device runs only PTX"), HasSubstr("mycudart nvcc")));
  EXPECT_EQ(message.find("mycudart: "), message.rfind("mycudart: "));

  ASSERT_TRUE(Build(only_machine_code));
  EXPECT_EQ(Execute({app_}, {"MYCUDART_CPU=1"}).out, kAllRight);
}

TEST_F(CpuDevice, MycudartNvccServesAsCmakesCompiler) {
  std::ofstream(folder_ / "CMakeLists.txt")
      << "cmake_minimum_required(VERSION 3.22)\nproject(app CUDA)\nadd_executable(app \""
      << Source("samples/vector_add.cu") << "\")\n"
      << "set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "
         "86-real)";
  const Words environment =
      ForCommand(folder_) + Words{"CUDACXX=" + std::string(kCommand) + "-nvcc"};
  const Outcome configured =
      Execute({"cmake", "-G", "Ninja", "-S", folder_ / "", "-B", folder_ / "build"}, environment);
  ASSERT_EQ(configured.status, 0) << configured;
  const Outcome built = Execute({"cmake", "--build", folder_ / "build"}, environment);
  ASSERT_EQ(built.status, 0) << built;
  EXPECT_THAT(built.out, Not(HasSubstr("nvlink warning")));
  EXPECT_EQ(Command({"run", "--cpu", "sh", "-c", "\"$0\"", folder_ / "build/app"}).out, kAllRight);
}

TEST_F(CpuDevice, ADriverProgramCanBeCompiledForPerThreadStreams) {
  std::ofstream(folder_ / "twins.cc") << R"(
    #define CUDA_API_PER_THREAD_DEFAULT_STREAM
    #include <cuda.h>
    int main() {
      CUcontext context;
      CUgraph graph;
      return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
             cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL) ||  // Not on the legacy one.
             cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph);
    })";
  ASSERT_TRUE(Build({folder_ / "twins.cc", "-lcuda"}));
  EXPECT_EQ(Command({"run", "--cpu", app_}).status, 0);
  EXPECT_EQ(Command({"run", "--cpu", "--no-shim", app_}).status, 0);
}

}  // namespace
}  // namespace mycudart::test
