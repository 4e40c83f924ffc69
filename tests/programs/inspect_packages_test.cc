// mycudart inspect on wheels and folders, and its sizes.
#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "programs/toolchain.h"
#include "support/newer_images.h"

namespace mycudart::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ContainsRegex;
using testing::EndsWith;

class InspectPackages : public testing::Test {
 protected:
  using Members = std::vector<std::pair<std::string, std::string>>;  // Names and contents.

  static Outcome Run(const Words& words) { return Execute(Words{kCommand, "inspect"} + words); }
  static json RunJson(const Words& words) {
    return json::parse(Run(Words{"--json"} + words).out).at(0);
  }

  static Words Column(const json& rows, const std::string& field) {
    Words column;
    for (const json& row : rows) column.push_back(row.at(field));
    return column;
  }

  static void ExpectOneLine(const std::string& path, const std::string& cause) {
    const Outcome outcome = Run({"--sm=90", path});
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_EQ(outcome.out, "") << cause;
    EXPECT_THAT(outcome.err, testing::MatchesRegex("mycudart: [^\n]*" + cause + "[^\n]*\n"));
  }

  std::string Write(const std::string& name, const std::string& bytes) {
    fs::create_directories(fs::path(folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  // `each` is Python that can falsify a member `m`, in both of its headers. The zip's limits are
  // so low that all of it is in Zip64 form, unless `zip64` is false.
  std::string Zip(const std::string& name, const Members& members, const std::string& each = "",
                  bool zip64 = true) {
    const std::string script = R"(
import os, sys, zipfile
path, each, zip64, *members = sys.argv[1:]
if zip64: zipfile.ZIP64_LIMIT, zipfile.ZIP_FILECOUNT_LIMIT = 2, 0
with zipfile.ZipFile(path, 'w', zipfile.ZIP_DEFLATED) as z:
    for name, source in zip(members[::2], members[1::2]):
        z.writestr(os.fsencode(name).decode(), open(source, 'rb').read())
    for m in z.infolist() if each else []:
        exec(each)
        z.fp.seek(m.header_offset)
        z.fp.write(m.FileHeader(bool(zip64)))
)";
    Words command = {"python3", "-IS", "-c", script, Write(name, ""), each, zip64 ? "yes" : ""};
    for (const auto& [member, bytes] : members) {
      command = command + Words{member, Write("sources/" + std::to_string(++sources_), bytes)};
    }
    EXPECT_TRUE(Succeeds(command));
    return folder_ / name;
  }

  TemporaryFolder folder_;
  std::string tree_ = folder_ / "tree";
  int sources_ = 0;
};

TEST_F(InspectPackages, AWheelThatBundlesTheDriverFailsTheGate) {
  const std::string name = "pkg.libs/libcuda-1a2b3c4d.so.1";
  const std::string wheel = Zip("pkg.whl", {{"pkg/kernels", Fixture("plain")}, {name, "a copy"}});
  const Outcome outcome = Run({"--sm=90", wheel});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr(name + ": bundles the driver"),
                                 Not(HasSubstr("every kernel can run"))));
  EXPECT_THAT(Run({wheel}).out, HasSubstr("bundles the driver"));
  EXPECT_EQ(RunJson({"--sm=90", wheel})["bundled_drivers"], json{name});
  const Members others = {{"pkg/kernels", Fixture("plain")}, {"pkg/libcuda-tools.so", "another"}};
  EXPECT_EQ(Run({"--sm=90", Zip("other.whl", others)}).status, 0);
}

TEST_F(InspectPackages, SizesAddUpToWhatTheListingSays) {
  const std::string path = Write("a", Fixture("parameters") + Fixture("zstd"));
  std::map<json, std::array<int, 2>> by_target;
  std::map<json, int> by_kernel;
  for (const json listing = RunJson({path}); const json& fat_binary : listing["fat_binaries"]) {
    for (const json& image : fat_binary["images"]) {
      auto& [size, stored] = by_target[json::array({image["kind"], image["sm"]})];
      size += image["size"].get<int>();
      stored += image["stored_size"].get<int>();
      for (const json& kernel : image["kernels"]) {
        by_kernel[kernel["name"]] += kernel["code_size"].get<int>();
      }
    }
  }
  const json sizes = RunJson({"--sizes", path});
  ASSERT_EQ(sizes["size_by_arch"].size(), 5);
  for (const json& row : sizes["size_by_arch"]) {
    EXPECT_THAT(by_target[json::array({row["kind"], row["sm"]})],
                testing::ElementsAre(row["size"].get<int>(), row["stored_size"].get<int>()));
  }
  ASSERT_EQ(sizes["size_by_kernel"].size(), 6);
  for (const json& row : sizes["size_by_kernel"]) {
    EXPECT_EQ(by_kernel[row["name"]], row["cubin_size"].get<int>() + row["ptx_size"].get<int>());
  }
  EXPECT_THAT(Run({"--sizes", path}).out,
              ContainsRegex("% [^\n]* 2  cubin sm_90\n.* PTX compute_75\n.* memory\n.* none\n"));
  EXPECT_THAT(Run({"--sizes", "--images", path}).out, Not(HasSubstr("memory")));
}

TEST_F(InspectPackages, OverloadsHaveARowEachWithTheLengthOfTheirPtx) {
  const std::string small = ".entry _Z1ki() { ret; }";
  const std::string large = ".entry _Z1kf() { { ret; } ret; }";
  const std::string path = Write("a", ".version 9.0 .target sm_90 " + small + " " + large + "\n");
  const json kernels = RunJson({"--sizes", path})["size_by_kernel"];
  EXPECT_EQ(Column(kernels, "demangled"), (Words{"k(float)", "k(int)"}));
  EXPECT_EQ(kernels[0]["ptx_size"], large.size());
  EXPECT_EQ(kernels[1]["ptx_size"], small.size());
}

TEST_F(InspectPackages, ConcatenatedImagesCountForTheirOwnArchitectures) {
  EXPECT_THAT(Run({"--sizes", Write("c", Concatenated({"cubin80", "cubin90"}))}).out,
              ContainsRegex("cubin sm_80\n[^\n]*cubin sm_90\n$"));
}

TEST_F(InspectPackages, SinceShowsOnlyWhatChanged) {
  const auto local = [](const std::string& hash, const std::string& body) {
    return ".version 9.0 .target sm_90 .entry _ZN13_GLOBAL__N__" + hash + "1kEv() {" + body + "}";
  };
  const std::string old = Zip("old.whl", {{"p-1.9.data/same-0123abcd.so", Fixture("cubin80")},
                                          {"gone", Fixture("typed")},
                                          {"k.ptx", local("a", "")}});
  const std::string now = Zip("new.whl", {{"p-2.0rc1.data/same-ef456789.so.2", Fixture("cubin80")},
                                          {"weights", std::string(1 << 20, 'w')},
                                          {"k.ptx", local("b", "ret;")}});
  const Outcome outcome = Run({"--since", old, now});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("-[^\n]* cubin sm_90 \\(removed\\)\n *\\+4 B [^\n]* PTX"),
                    ContainsRegex("\\+1 MiB [^\n]* weights \\(new\\)\n[^\n]* gone \\(removed\\)"),
                    ContainsRegex("\\+4 B [^\n]*k\n"), Not(HasSubstr("sm_80")),
                    Not(HasSubstr("same-")), Not(HasSubstr("probe"))));
  const json sizes = RunJson({"--since", old, now});
  EXPECT_EQ(sizes["before"]["zip_size"], fs::file_size(old));
  EXPECT_EQ(Column(sizes["size_by_file"], "name"),
            (Words{"weights", "gone", "k.ptx", "p-2.0rc1.data/same-ef456789.so.2"}));
  EXPECT_EQ(sizes["size_by_file"][1]["before"]["size"], Fixture("typed").size());
  EXPECT_EQ(Run({"--since", folder_ / "absent", now}).status, 2);
}

TEST_F(InspectPackages, AWheelGetsOneVerdictWhateverItsName) {
  const std::string ptx = "/*" + std::string(9000, '*') + "/ .version 9.0 .target sm_75 .entry k{}";
  const Members members = {{"p/", ""},
                           {"p/__init__.py", "import os"},
                           {"p/k.ptx", ptx},
                           {"p/größe.so", Fixture("cubin80")}};
  for (const std::string& wheel : {Zip("A.WHL", members), Zip("b", members, "", false)}) {
    const Outcome outcome = Run({"--sm=120", wheel});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out + outcome.err, wheel + R"(: 2 files with device code
  p/größe.so: cannot run
    1 of 1 fat binary has only cubin sm_80
  p/k.ptx: runs once the driver has compiled PTX

sm_120: 1 of 2 files cannot run. Compile with -gencode arch=compute_120,code=sm_120
)");
    EXPECT_EQ(Run({"--sm=86", wheel}).status, 0);
    const json package = RunJson({"--sm=120", wheel});
    EXPECT_EQ(package["runs"], false);
    EXPECT_EQ(package["files"][0]["runs"], true);
    EXPECT_THAT(Run({wheel}).out, HasSubstr(wheel + "/p/k.ptx: PTX\n"));
  }
}

TEST_F(InspectPackages, EachMethodOfCompressionIsReadEvenForAnEmptyFile) {
  const std::string script = R"(
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w', getattr(zipfile, 'ZIP_' + sys.argv[2])) as z:
    z.writestr('__init__.py', '')
    z.write(sys.argv[3], 'k.so')
)";
  for (const char* method : {"STORED", "DEFLATED", "BZIP2", "LZMA"}) {
    const std::string wheel = folder_ / method;
    ASSERT_TRUE(Succeeds({"python3", "-c", script, wheel, method, Write("k", Fixture("cubin90"))}));
    EXPECT_EQ(RunJson({"--sm=90", wheel}).at("runs"), true) << method;
  }
}

TEST_F(InspectPackages, AFileThatCannotBeJudgedLeavesNoAllClear) {
  Write("tree/good", Fixture("cubin90"));
  Write("tree/no kernels", ".version 9.0 .target sm_90");
  EXPECT_EQ(Run({"--sm=90", tree_}).status, 0);
  for (const std::string& bytes :
       {Fixture("zstd").substr(0, 200), EntryOfKind(kTileIrKind), std::string("PK\3\4")}) {
    Write("tree/doubtful", bytes);
    const Outcome outcome = Run({"--sm=90", tree_});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.out, EndsWith("sm_90: 1 of 3 files cannot be judged.\n"));
    EXPECT_EQ(RunJson({"--sm=90", tree_}).at("runs"), nullptr);
  }
  EXPECT_THAT(Run({"--sizes", tree_}).out, HasSubstr("not counted: 1 file"));
}

TEST_F(InspectPackages, SummariesFitAScreenWithTheWorstFirst) {
  for (int i = 100; i < 200; ++i) Write("tree/" + std::to_string(i), Fixture("cubin90"));
  Write("tree/z", Fixture("cubin80"));
  EXPECT_THAT(Run({"--sm=90", tree_}).out,
              AllOf(HasSubstr("code\n  z: cannot run"), HasSubstr("and 81 more")));
  EXPECT_THAT(Run({"--sizes", tree_}).out, HasSubstr("and 96 more"));
  for (const char* mode : {"--sm=90", "--sizes"}) {
    EXPECT_THAT(Run({mode, "--all", tree_}).out, HasSubstr("  199"));
  }
}

TEST_F(InspectPackages, AFolderIsWalkedInOrderAndEachFileOnce) {
  Write("beside", Fixture("cubin80"));
  fs::create_symlink(Write("elsewhere/lib", Fixture("cubin90")), Write("tree/z", "") + "_link");
  fs::create_symlink(Write("tree/b/lib.so.1", Fixture("cubin90")), tree_ + "/a.so");
  fs::create_hard_link(tree_ + "/b/lib.so.1", tree_ + "/c.so");
  fs::create_symlink("..", tree_ + "/b/loop");
  fs::create_symlink("..", tree_ + "/up");
  fs::create_symlink("self", tree_ + "/self");
  fs::create_symlink("absent", tree_ + "/broken");
  fs::create_symlink("/dev/zero", tree_ + "/device");
  ASSERT_EQ(mkfifo((tree_ + "/fifo").c_str(), 0600), 0);
  Zip("tree/d.whl", {{"k", Fixture("cubin90")}});
  EXPECT_EQ(Run({"--sm=90", tree_}).status, 0);
  EXPECT_EQ(Column(RunJson({tree_})["files"], "path"),
            (Words{tree_ + "/b/lib.so.1", tree_ + "/d.whl/k", tree_ + "/z_link"}));
}

TEST_F(InspectPackages, MembersNamesReachNeitherTheTerminalNorTheDisk) {
  const std::string wheel = Zip("tree/a.whl", {{"../../\x1b[2Jout", Fixture("cubin80")}});
  for (const Words& mode : {Words{"--sizes"}, {"--sm=90"}, {"--extract", tree_ + "/images"}}) {
    EXPECT_THAT(Run(mode + Words{wheel}).out,
                AllOf(HasSubstr("../../\\x1b[2Jout"), Not(HasSubstr("\x1b"))));
  }
  // The images that are there by now are not taken for inputs.
  EXPECT_EQ(Run({"--extract", tree_ + "/images", tree_ + "/"}).status, 0);
  Words images;
  for (const auto& entry : fs::directory_iterator(tree_ + "/images")) {
    images.push_back(entry.path().filename());
  }
  EXPECT_THAT(images,
              testing::UnorderedElementsAre("a.whl.1.1.1.sm_80.cubin", "tree.1.1.1.sm_80.cubin"));
}

TEST_F(InspectPackages, AnUnusablePackageGetsOneLine) {
  const Members members = {{"k", Fixture("parameters")}};
  const std::string whole = ReadFile(Zip("whole", members));
  ExpectOneLine(Write("cut", whole.substr(0, whole.size() - 30)), "cut off");
  ExpectOneLine(Write("garbled", Patched<uint64_t>(whole, 100, 0)), "damaged");
  ExpectOneLine(Zip("crc", members, "m.CRC ^= 1"), "damaged in k: .*CRC");
  ExpectOneLine(Zip("secret", members, "m.flag_bits |= 1"), "k is encrypted");
  ExpectOneLine(Zip("tree/pure", {{"a.py", "pass"}}), "no device code in this zip");
  ExpectOneLine(Write("empty", "PK\5\6" + std::string(18, '\0')), "no device code");
  ExpectOneLine(tree_, "no device code in this folder");
}

TEST_F(InspectPackages, AZipIsHeldToTheLimitsAndToTheSizesThatItClaims) {
  Members members;
  for (char name = 'a'; name <= 'i'; ++name)
    members.emplace_back(std::string{name}, Fixture("plain"));
  ExpectOneLine(Zip("member", members, "m.file_size = 5 << 30"), "a would [^.]* limit of 4 GiB");
  ExpectOneLine(Zip("total", members, "m.file_size = 4 << 30"), "zip would [^.]* limit of 32 GiB");
  ExpectOneLine(Zip("longer", members, "m.file_size = 5000"), "damaged");
  ExpectOneLine(Zip("shorter", members, "m.file_size = 9000"), "damaged");
}

TEST_F(InspectPackages, OnlyTheStartOfOtherDataIsUnpacked) {
  // Unpacking all of it would find the false CRC.
  const std::string wheel =
      Zip("a.whl", {{"zeros", std::string(4 << 20, '\0')}, {"k", Fixture("cubin90")}},
          "m.CRC ^= m.filename == 'zeros'");
  EXPECT_EQ(Run({"--sm=90", wheel}).status, 0);
}

}  // namespace
}  // namespace mycudart::test
