// mycudart inspect
#include <fstream>
#include <nlohmann/json.hpp>

#include "programs/toolchain.h"
#include "support/newer_images.h"

namespace mycudart::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ContainsRegex;
using testing::MatchesRegex;
using testing::UnorderedElementsAre;

Outcome Inspect(const Words& arguments) { return Execute(Words{kCommand, "inspect"} + arguments); }

std::string FixturePath(const std::string& name) {
  return MYCUDART_BUILD_DIR "/tests/fixtures/" + name + ".fatbin";
}

std::string Sample(const std::string& name) { return MYCUDART_BUILD_DIR "/samples/" + name; }

Words FilesIn(const std::string& folder) {
  Words names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

class InspectCommand : public testing::Test {
 protected:
  std::string Write(const std::string& name, const std::string& bytes) {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  TemporaryFolder folder_;
  std::string app_ = folder_ / "app";
  std::string images_ = folder_ / "images";
};

TEST_F(InspectCommand, ListsImagesKernelsAndLinkage) {
  const Outcome outcome = Inspect({Sample("vector_add")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(
      outcome.out,
      AllOf(HasSubstr(": executable\ncudart: shared, libmycudart.so.13\n"),
            ContainsRegex("cubin sm_75, [0-9]+ bytes\n    vector_add\\(float const\\*, "
                          "[^\n]*\n      registers [1-9][0-9]*, shared 0, local 0, stack 0"),
            HasSubstr("PTX compute_75"), HasSubstr(" 8@0 8@8 8@16 4@24\n"),
            Not(HasSubstr("\x1b"))));
  EXPECT_THAT(Inspect({"--mangled", Sample("vector_add")}).out, HasSubstr("_Z10vector_add"));
  EXPECT_THAT(Inspect({"--images", Sample("vector_add")}).out, Not(HasSubstr("registers")));
}

TEST_F(InspectCommand, TheEmptyDeviceLinkOfAStrippedDefaultBuildFailsNoGate) {
  ASSERT_TRUE(Nvcc({Source("samples/vector_add.cu"), "-Xlinker=-s", "-o", app_}));
  const Outcome outcome = Inspect({"--sm", "90", app_});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("cudart: static, NVIDIA's"),
                                 HasSubstr("(device link): no image fits, but it has no kernels"),
                                 HasSubstr("runs PTX compute_75")));
}

TEST_F(InspectCommand, TakesEachSpellingOfAnArchitecture) {
  for (const char* sm : {"90", "9.0", "sm_90", "SM_90"}) {
    EXPECT_THAT(Inspect({"--sm", sm, FixturePath("cubin90_cubin90a")}).out,
                HasSubstr("runs cubin sm_90a"));
  }
  for (const char* sm : {"hopper", ""}) {
    const Outcome outcome = Inspect({"--sm", sm, FixturePath("cubin90")});
    EXPECT_EQ(outcome.status, 2) << sm;
    EXPECT_THAT(outcome.err, HasSubstr("such as 90"));
  }
}

TEST_F(InspectCommand, SaysWhichKernelsCannotRunAndWhy) {
  const Outcome outcome = Inspect({"--sm=90", FixturePath("cubin80"), FixturePath("cubin90")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("runs only on sm_80 to sm_89"), HasSubstr("no image for probe"),
                    HasSubstr("-gencode arch=compute_90,code=sm_90")));
}

TEST_F(InspectCommand, ForetellsWhatTheRuntimeDoesWithRelocatableCode) {
  // The sample has a linked cubin for sm_75 and PTX, and libcudadevrt has nothing for sm_72.
  for (const auto& [sm, verdict] : {std::pair{"72", "cannot-run"},
                                    {"75", "runs"},
                                    {"90", "linked-at-run-time"},
                                    {"130", "linked-at-run-time"}}) {
    const Outcome outcome = Inspect({"--json", "--images", "--sm", sm, Sample("nested")});
    const json link = json::parse(outcome.out)[0]["fat_binaries"][0];
    EXPECT_EQ(link["role"], "device-link");
    EXPECT_EQ(link["verdict"], verdict);
    const std::string log =
        Execute({Sample("nested")}, OnDryRun() + Words{std::string("MYCUDART_DRYRUN_GPUS=") + sm})
            .err;
    EXPECT_EQ(log.find("cannot load") != std::string::npos, outcome.status == 1) << log;
    EXPECT_EQ(log.find("cuLinkComplete") != std::string::npos,
              link["verdict"] == "linked-at-run-time");
  }
}

TEST_F(InspectCommand, FindsTheDeviceLinkInArchivesAndLibraries) {
  const std::string object = folder_ / "probe.o";
  const std::string link = folder_ / "link.o";
  const Words flags = {"-Xcompiler=-fPIC", "-cudadevrt=none"};
  ASSERT_TRUE(Nvcc(flags + Words{"-dc", Source("tests/fixtures/probe.cu"), "-o", object}));
  ASSERT_TRUE(Nvcc(flags + Words{"-dlink", object, "-o", link}));
  ASSERT_TRUE(Succeeds({"ar", "rc", folder_ / "a.a", object, link}));
  ASSERT_TRUE(Succeeds({"c++", "-shared", "-s", object, link, "-o", folder_ / "a.so"}));
  EXPECT_THAT(Inspect({"--sm=90", object}).out,
              AllOf(HasSubstr(": object\n"), HasSubstr("(relocatable): runs PTX")));
  EXPECT_THAT(Inspect({"--sm=75", folder_ / "a.a"}).out,
              AllOf(HasSubstr("(relocatable) in probe.o: not needed"),
                    HasSubstr("(device link) in link.o: runs cubin sm_75")));
  EXPECT_THAT(Inspect({"--sm=90", folder_ / "a.so"}).out,
              AllOf(HasSubstr(": shared library\ncudart: not linked\n"),
                    HasSubstr("(device link): no image fits, so the objects are linked")));
}

TEST_F(InspectCommand, JsonHasAnElementForEachFile) {
  const Outcome outcome = Inspect({"--json", "--sm=90", FixturePath("parameters"), app_});
  EXPECT_EQ(outcome.status, 2);
  json files = json::parse(outcome.out);
  EXPECT_EQ(files[0]["runs"], true);
  json& fat_binary = files[0]["fat_binaries"][0];
  json& image = fat_binary["images"][fat_binary["chosen"].get<int>()];
  EXPECT_EQ(image["sm"], 90);
  std::map<std::string, json> kernels;
  for (json& kernel : image["kernels"]) kernels[kernel["name"]] = kernel;
  EXPECT_EQ(kernels["large"]["parameters"][1], (json{{"offset", 8}, {"size", 20000}}));
  EXPECT_EQ(kernels["memory"]["stack"], 256);
  EXPECT_EQ(files[1]["error"], app_ + ": No such file or directory");
}

TEST_F(InspectCommand, ExtractedImagesReadAsTheyDidInside) {
  ASSERT_EQ(Inspect({"--extract", images_, FixturePath("zstd")}).status, 0);
  const Words names = {"zstd.fatbin.1.1.sm_90.cubin", "zstd.fatbin.1.2.sm_90.ptx"};
  ASSERT_THAT(FilesIn(images_), testing::UnorderedElementsAreArray(names));
  const auto images = [](const std::string& path) {
    return json::parse(Inspect({"--json", path}).out)[0]["fat_binaries"][0]["images"];
  };
  const json inside = images(FixturePath("zstd"));
  for (size_t i = 0; i < names.size(); ++i) {
    EXPECT_EQ(images(images_ + "/" + names[i])[0]["kernels"], inside.at(i).at("kernels"));
  }
}

TEST_F(InspectCommand, ForOneGpuOnlyTheImageThatRunsIsExtracted) {
  ASSERT_EQ(Inspect({"--sm=90", "--extract", images_, FixturePath("cubin80_ptx80")}).status, 0);
  EXPECT_THAT(FilesIn(images_), UnorderedElementsAre(testing::EndsWith(".sm_80.ptx")));
}

TEST_F(InspectCommand, ExtractionStaysInItsFolderAndLosesNothing) {
  const std::string fatbin = Fixture("cubin80");
  std::string header = "/0";
  header.resize(48, ' ');
  header += std::to_string(fatbin.size());
  header.resize(58, ' ');
  const std::string names = "//" + std::string(46, ' ') + "8         `\n../out/\n";
  const std::string archive = Write("a.a", "!<arch>\n" + names + header + "`\n" + fatbin);
  fs::create_directory(images_);
  fs::create_symlink(Write("precious", "kept"), images_ + "/a.a.1.1.sm_80.cubin");

  EXPECT_EQ(Inspect({"--sm=86", "--extract", images_, archive, archive}).status, 0);
  EXPECT_THAT(FilesIn(images_),
              UnorderedElementsAre("a.a.1.1.sm_80.cubin", "a.a~2.1.1.sm_80.cubin"));
  EXPECT_THAT(FilesIn(folder_ / ""), UnorderedElementsAre("a.a", "images", "precious"));
  EXPECT_EQ(ReadFile(folder_ / "precious"), "kept");
  EXPECT_FALSE(fs::is_symlink(images_ + "/a.a.1.1.sm_80.cubin"));
}

TEST_F(InspectCommand, NamesStayText) {
  std::string fatbin = Fixture("cubin90");
  while (fatbin.find("probe") != std::string::npos)
    fatbin = Replaced(fatbin, "probe", "\x1b[m\"\xff");
  const std::string path = Write("line\nbreak", fatbin);
  EXPECT_THAT(Inspect({path}).out, AllOf(HasSubstr("line\\x0abreak"), HasSubstr("\\x1b[m\"")));
  const std::string out = Inspect({"--json", path}).out;
  EXPECT_TRUE(json::accept(out));
  EXPECT_THAT(out, HasSubstr("\"name\":\"\\u001b[m\\\"\\ufffd\""));
}

TEST_F(InspectCommand, ReadsPtxWithCarriageReturns) {
  const std::string ptx =
      "// Text\r\n.version 8.0\r\n.target sm_80\r\n.entry k(\r\n.param .u8 a,\r\n.param .f64 "
      "b\r\n)\r\n{\r\nret;\r\n}\r\n";
  EXPECT_THAT(Inspect({"--sm=90", Write("k.ptx", ptx)}).out,
              AllOf(HasSubstr("runs PTX compute_80"), HasSubstr("    k\n"), HasSubstr("1@0 8@8")));
}

TEST_F(InspectCommand, ABadFileGetsOneLineThatNamesTheCause) {
  const std::string program = ReadFile(Sample("vector_add"));
  for (const auto& [path, cause] : std::vector<std::pair<std::string, std::string>>{
           {kCommand, "no device code in this executable"},
           {Write("empty", ""), "the file is empty"},
           {Write("text", "hello"), "no device code"},
           {Write("thin", "!<thin>\n"), "thin archive"},
           {Write("header", program.substr(0, 20)), "cut off"},
           {Write("program", program.substr(0, program.size() / 2)), "cut off"},
           {Write("fatbin", Fixture("zstd").substr(0, 200)), "cut off"},
           {Write("ptx", ".version 9.0 .target sm_90 .entry k() {"), "cut off"},
           {Write("packed", Patched<uint64_t>(Fixture("zstd"), kUnpackedSize, 9)), "not unpack"},
           {"/dev/null", "not a regular file"}}) {
    const Outcome outcome = Inspect({path});
    EXPECT_EQ(outcome.status, 2) << path;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, MatchesRegex("mycudart: [^\n]*" + cause + "[^\n]*\n"));
  }
}

TEST_F(InspectCommand, ADamagedImageFailsTheGateEvenUnlisted) {
  const std::string path = Write("a", Patched<uint64_t>(Fixture("zstd"), kUnpackedSize, 9));
  EXPECT_EQ(Inspect({"--images", "--sm=90", path}).status, 2);
}

TEST_F(InspectCommand, SeeingNoKernelIsNoAllClear) {
  // Its one section of device code has no kernels, and another has a fat binary as data.
  const std::string source = Write("library.cu", "asm(R\"(.section .rodata\n.incbin \"" +
                                                     FixturePath("cubin90") + "\"\n.text)\");");
  ASSERT_TRUE(Nvcc({"-arch=sm_90", "-c", source, "-o", app_}));
  for (const char* sm : {"50", "90"}) {
    const Outcome outcome = Inspect({"--sm", sm, app_});
    EXPECT_EQ(outcome.status, 2) << sm;
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("no kernel was seen"), Not(HasSubstr("every kernel")),
                                   HasSubstr("1 fat binary that the file keeps as data")));
    const json file = json::parse(Inspect({"--json", "--sm", sm, app_}).out)[0];
    EXPECT_EQ(file.at("runs"), nullptr);
    EXPECT_EQ(file.at("kept_as_data"), 1);
  }
  ASSERT_TRUE(Succeeds({"ar", "rc", folder_ / "a.a", app_, FixturePath("plain")}));
  EXPECT_THAT(Inspect({"--sm=90", folder_ / "a.a"}).out, HasSubstr("every kernel that is listed"));
}

TEST_F(InspectCommand, NamesTheKindsThatOnlyTheDriverCanJudge) {
  const std::string concatenated = Write("c", Concatenated({"cubin80", "cubin90"}));
  const std::string tile = Write("t", EntryOfKind(kTileIrKind));
  const Outcome outcome =
      Inspect({"--sm=90", concatenated, tile, Write("f", EntryOfKind(kKindOfTheFuture))});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(
      outcome.out,
      AllOf(ContainsRegex("concatenated images \\(--concat\\)[^\n]*\n    cubin sm_80[^\n]*\n"
                          "    cubin sm_90, [0-9]+ bytes: fits\n"),
            HasSubstr("Tile IR compute_80"), HasSubstr("an unknown kind"),
            Not(HasSubstr("cannot run")), Not(HasSubstr("every kernel"))));
  json files = json::parse(Inspect({"--json", "--sm=90", concatenated, tile}).out);
  EXPECT_EQ(files[0]["fat_binaries"][0]["verdict"], "left-to-driver");
  EXPECT_EQ(files[0]["fat_binaries"][0]["images"][0]["parts"][1]["sm"], 90);
  EXPECT_EQ(files[1]["fat_binaries"][0]["images"][0]["kind"], "tile-ir");

  EXPECT_EQ(Inspect({"--sm=75", concatenated}).status, 1);
  EXPECT_EQ(Inspect({"--sm=90", Write("both", Joined(Fixture("cubin90"), ReadFile(tile)))}).status,
            0);
  ASSERT_EQ(Inspect({"--extract", images_, concatenated}).status, 0);
  EXPECT_THAT(Inspect({images_ + "/c.1.1.2.sm_90.cubin"}).out, HasSubstr("    probe\n"));
}

TEST_F(InspectCommand, OutOfMemoryOneFileFailsAndTheJsonIsWhole) {
  const std::string huge =
      Write("huge", Patched<uint64_t>(Fixture("zstd"), kUnpackedSize, 1 << 30));
  // This one runs out in small steps, while its listing is being made.
  std::string many;
  for (const std::string one = Fixture("ptx80"); many.size() < 20'000'000;) many += one;
  for (const std::string& path : {huge, Write("many", many)}) {
    const Outcome outcome = Execute(
        {"prlimit", "--as=80000000", kCommand, "inspect", "--json", path, FixturePath("plain")});
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    json files = json::parse(outcome.out);
    EXPECT_THAT(files[0].value("error", ""), HasSubstr(path + ": out of memory"));
    EXPECT_EQ(files[1]["format"], "fat binary");
  }
}

TEST_F(InspectCommand, AgreesWithCuobjdump) {
  if (Execute({"cuobjdump", "--version"}).status != 0) GTEST_SKIP() << "cuobjdump is not on PATH.";
  const Outcome outcome =
      Execute({Source("benchmarks/compare_with_cuobjdump.py"), kCommand, Sample("vector_add"),
               Sample("variables"), Sample("streams"), Sample("nested"), FixturePath("parameters"),
               FixturePath("families"), FixturePath("debug")});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("4 images, 12 kernels in cubins, 0 differences"));
}

}  // namespace
}  // namespace mycudart::test
