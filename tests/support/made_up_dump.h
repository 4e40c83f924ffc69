// Writes GPU core dumps. A real one holds NVIDIA's code, and so cannot be kept with the tests.
#pragma once
#include <elf.h>

#include <string>
#include <vector>

#include "dump/core_dump.h"

namespace mycudart::test {

template <typename T>
std::string Raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class ElfWriter {
 public:
  // Returns the section's index.
  uint32_t Add(uint32_t type, const std::string& data, uint32_t link = 0, uint32_t info = 0,
               uint64_t row_size = 0, const std::string& name = "") {
    headers_.push_back({static_cast<uint32_t>(names_.size()), type, 0, 0, body_.size(), data.size(),
                        link, info, 1, row_size});
    names_ += name + '\0';
    body_ += data + std::string(-data.size() % 8, '\0');
    return headers_.size() - 1;
  }

  std::string Finish(uint16_t type) && {
    const auto names = static_cast<uint16_t>(Add(SHT_STRTAB, names_ + '\0'));
    const Elf64_Ehdr header{{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                            type,
                            EM_CUDA,
                            EV_CURRENT,
                            0,
                            0,
                            body_.size(),
                            0,
                            sizeof header,
                            0,
                            0,
                            sizeof(Elf64_Shdr),
                            static_cast<uint16_t>(headers_.size()),
                            names};
    body_.replace(0, sizeof header, Raw(header));
    for (const Elf64_Shdr& section : headers_) body_ += Raw(section);
    return body_;
  }

 private:
  std::string body_ = std::string(sizeof(Elf64_Ehdr), '\0');
  std::string names_ = std::string(1, '\0');
  std::vector<Elf64_Shdr> headers_ = {{}};
};

// One kernel of four blocks of 32 threads. Its first 256 bytes are at line 40 of scatter.cu, and
// the next 256 at line 41. Only block 2 is left.
struct MadeUpDump {
  static constexpr uint64_t kEntry = 0x7f0000001000;

  std::string kernel = "_Z7scatterIfEvPT_l";
  std::string arguments = std::string(16, '\0');
  uint32_t exception = 14;
  uint32_t faulty_lanes = ~0U;
  bool has_error_pc = true;
  bool has_trapped = false;
  bool has_exited = false;
  bool has_lines = true;
  bool is_inlined = false;  // Line 41 then calls line 50, which calls line 60.
  bool is_in_call = false;  // Line 41 is then in a device function.
  size_t extra_bytes = 0;   // In each row, as a newer driver would have.

  // DWARF 2, as ptxas writes it.
  std::string LineTable() const {
    using namespace std::string_literals;
    const std::string header = "\1\1\xfb\x0e\x0a\0\1\1\1\1\0\0\0\1\0scatter.cu\0\0\0\0\0"s;
    const auto start = [](uint64_t address) { return "\0\x09\2"s + Raw(address); };
    const auto row = [](char more_lines) { return "\3"s + more_lines + "\1"; };
    const auto inlined_at = [](char row_from_one) { return "\0\3\x90"s + row_from_one + '\0'; };
    const std::string advance = "\2\x80\2";
    const std::string end = advance + "\0\1\1"s;
    // The kernel that is not loaded comes last here, but first by its address.
    const std::string program =
        start(kEntry) + row(39) + advance + row(1) +
        (is_inlined ? inlined_at(2) + row(9) + inlined_at(3) + row(10) : "") + end + start(0) +
        row(2) + row(1) + row(1) + end;
    const std::string unit = "\2\0"s + Raw<uint32_t>(header.size()) + header + program;
    return Raw<uint32_t>(unit.size()) + unit;
  }

  std::string Cubin() const {
    ElfWriter elf;
    const uint32_t names = elf.Add(SHT_STRTAB, '\0' + kernel + '\0' + "unloaded" + '\0');
    const Elf64_Sym loaded{1, STT_FUNC, 0x10, 0, kEntry, 512};
    const Elf64_Sym unloaded{static_cast<uint32_t>(kernel.size() + 2), STT_FUNC, 0x10, 0, 0, 512};
    const Elf64_Sym called{unloaded.st_name, STT_FUNC, 0, 0, is_in_call ? kEntry + 256 : 0, 256};
    elf.Add(SHT_SYMTAB, Raw(Elf64_Sym{}) + Raw(loaded) + Raw(unloaded) + Raw(called), names, 0,
            sizeof loaded);
    if (has_lines) elf.Add(SHT_PROGBITS, LineTable(), 0, 0, 0, ".debug_line");
    return std::move(elf).Finish(ET_EXEC);
  }

  std::string Write() const {
    using namespace dump;
    ElfWriter elf;
    const auto table = [&]<typename Row>(uint32_t type, const std::vector<Row>& rows, uint32_t link,
                                         uint32_t info) {
      std::string bytes;
      for (const Row& row : rows) bytes += Raw(row) + std::string(extra_bytes, '\xff');
      return elf.Add(type, bytes, link, info, sizeof(Row) + extra_bytes);
    };
    const uint64_t error_pc = kEntry + 256;
    const uint32_t is_valid = exception != 0 && has_error_pc ? 1 : 0;
    elf.Add(kRelocatedImage, "not a cubin");
    elf.Add(kRelocatedImage, Cubin());
    const uint32_t multiprocessors =
        table(kMultiprocessors,
              std::vector<MultiprocessorRow>{{}, {1, exception, is_valid, error_pc}}, 0, 0);
    if (has_exited) return std::move(elf).Finish(ET_CORE);

    const uint32_t grids =
        table(kGrids, std::vector<GridRow>{{}, {7, 0, 0, kEntry, {}, {4, 1, 1}, {32, 1, 1}}}, 0, 0);
    elf.Add(kArguments, arguments, grids, 1);
    const uint32_t blocks =
        table(kBlocks, std::vector<BlockRow>{{7, {2, 0, 0}}}, multiprocessors, 1);
    const uint32_t warps = table(
        kWarps, std::vector<WarpRow>{{error_pc, 0, ~0U, ~0U, has_trapped ? 1U : 0U, is_valid}},
        blocks, 0);
    std::vector<LaneRow> lanes(32);
    for (uint32_t i = 0; i < lanes.size(); ++i)
      lanes[i] = {error_pc, 256, i, {i, 0, 0}, (faulty_lanes >> i & 1) != 0 ? exception : 0};
    // The second register is as it was in a recursion that had outgrown 1 KiB.
    table(kRegisters, std::vector<uint32_t>{0, 0xFFF940}, table(kLanes, lanes, warps, 0), 0);
    return std::move(elf).Finish(ET_CORE);
  }
};

}  // namespace mycudart::test
