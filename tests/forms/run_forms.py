"""Runs each instruction form through the driver API, on whichever libcuda.so.1 is found.

  record  prints the recording: a hash for an exact form, and some values for an approximate one
  check   compares with tests/recordings/forms.txt
  values  prints every operand and result, to find where two devices differ
  split   writes each form's PTX to a file in the folder that follows, for the fuzzer
"""
import ctypes
import hashlib
import math
import re
import struct
import sys
from pathlib import Path

from forms import FORMS
from operands import FLOATS, THREADS, column, decode, size_of

ROOT = Path(__file__).resolve().parents[2]
BLOCK = 128
STRIDE = 8 * THREADS
MOST_OPERANDS = 16

# These need a whole program. tests/programs/sources/cpu has them, with recorded output.
IN_PROGRAMS = {"bra", "brx", "call", "exit", "trap", "tex", "tld4", "suld", "sust", "wmma"}
# These give no result, or none that can be recorded: they advise a GPU, or name its legacy objects.
WITHOUT_RESULT = {"brkpt", "griddepcontrol", "prefetchu", "applypriority", "discard", "ldu", "txq",
                  "suq"}

HEADER = ".version 8.5\n.target sm_90\n.address_size 64\n"
PROLOGUE = """
.reg .b16 h<2>; .reg .b32 t<4>; .reg .b64 w<2>; .reg .pred p0;
.reg .b32 %i<3>; .reg .b64 %in, %out, %at, shared, global;
.shared .align 16 .b8 memory[4096];
mov.u32 %i0, %tid.x; mov.u32 %i1, %ctaid.x; mad.lo.u32 %i1, %i1, 128, %i0;
ld.param.u64 %at, [buffer]; cvta.to.global.u64 %at, %at;
mad.wide.u32 %in, %i1, 8, %at; add.u64 %out, %in, 131072;
mad.wide.u32 global, %i1, 32, %at; add.u64 global, global, 262144;
mov.u64 shared, memory; mad.wide.u32 shared, %i0, 32, shared;
"""


def operands_of(form, mark):
    return re.findall(re.escape(mark) + r"(\w+)", form.text)


def kernel_of(index, form):
    before, after, counts = [], [], {"$": 0, "#": 0}

    def declare(match):
        mark, size = match[1], size_of(match[2])
        name = f"%{'a' if mark == '$' else 'd'}{counts[mark]}"
        place = f"[%{'in' if mark == '$' else 'out'}+{counts[mark] * STRIDE}]"
        counts[mark] += 1
        before.append(f".reg .{'pred' if size == 1 else f'b{size}'} {name};")
        if mark == "$":
            before.append(f"ld.global.b32 %i2, {place}; setp.ne.b32 {name}, %i2, 0;" if size == 1
                          else f"ld.global.b{size} {name}, {place};")
        elif size == 1:
            after.append(f"selp.b32 %i2, 1, 0, {name}; st.global.b32 {place}, %i2;")
        else:  # The upper half of a register that holds a byte is left open.
            after.append(f"st.global.b{8 if match[2] in ('u8', 's8') else size} {place}, {name};")
        return name

    code = re.sub(r"([$#])(\w+)", declare, form.text)
    lines = "\n".join([PROLOGUE, *before, code + ";", *after])
    return f".visible .entry form{index}(.param .u64 buffer) {{{lines}\nret; }}\n"


def module_text():
    return HEADER + "".join(kernel_of(index, form) for index, form in enumerate(FORMS))


def run_all():
    """Yields each form with its results, by result and then by thread."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        if result := getattr(driver, name)(*arguments):
            sys.exit(f"{name} gave error {result}")

    context, module, function, buffer = (ctypes.c_void_p() for _ in range(4))
    size, at = ctypes.c_size_t, ctypes.byref
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", at(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", at(module), module_text().encode())
    total = 2 * MOST_OPERANDS * STRIDE + 32 * THREADS
    call("cuMemAlloc_v2", at(buffer), size(total))
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(buffer))
    for index, form in enumerate(FORMS):
        inputs = b"".join(column(kind, place) for place, kind in enumerate(operands_of(form, "$")))
        call("cuMemcpyHtoD_v2", buffer, inputs.ljust(total, b"\0"), size(total))
        call("cuModuleGetFunction", at(function), module, f"form{index}".encode())
        call("cuLaunchKernel", function, THREADS // BLOCK, 1, 1, BLOCK, 1, 1, 0, None, arguments,
             None)
        count = len(operands_of(form, "#"))
        out = (ctypes.c_uint64 * (count * THREADS))()
        call("cuMemcpyDtoH_v2", out, ctypes.c_void_p(buffer.value + MOST_OPERANDS * STRIDE),
             size(count * STRIDE))
        results = [out[i * THREADS:(i + 1) * THREADS] for i in range(count)]
        for kind, values in zip(operands_of(form, "#"), results):
            if form.any_nan and kind in FLOATS:
                values[:] = [1 << 63 | 1 if math.isnan(decode(v, kind)) else v for v in values]
        yield form, results


def answer_of(form, results):
    if form.relative or form.absolute:
        return " ".join(f"{bits:x}" for bits in results[0][::5])
    packed = b"".join(struct.pack(f"<{THREADS}Q", *values) for values in results)
    return hashlib.sha256(packed).hexdigest()[:16]


def agree(form, ours, recorded):
    if not form.relative and not form.absolute:
        return ours == recorded
    kind = operands_of(form, "#")[0]
    pairs = zip(*([decode(int(bits, 16), kind) for bits in text.split()]
                  for text in (ours, recorded)))
    return all(math.isclose(a, b, rel_tol=form.relative, abs_tol=form.absolute)
               or math.isnan(a) and math.isnan(b) for a, b in pairs)


def opcodes_without_form():
    sources = "".join(path.read_text() for path in ROOT.glob("src/cpu/instructions/*.cc"))
    tables = "".join(re.findall(r"constexpr Opcode \w+\[\] = \{(.*?)\};", sources, re.S))
    opcodes = set(re.findall(r'\{"(\w+)"', tables))
    assert "add" in opcodes
    covered = set(re.findall(r"(?:^|[;\s])([a-z]\w+)[.\s;]", module_text()))
    return opcodes - covered - IN_PROGRAMS - WITHOUT_RESULT


def check():
    lines = (ROOT / "tests/recordings/forms.txt").read_text().splitlines()
    recording = dict(line.split(" => ") for line in lines if " => " in line)
    problems = [f"no form has the opcode {opcode}" for opcode in sorted(opcodes_without_form())]
    for form, results in run_all():
        if form.text not in recording:
            problems.append(f"not recorded: {form.text}")
        elif not agree(form, answer_of(form, results), recording[form.text]):
            problems.append(f"differs from the GPU: {form.text}")
    print("\n".join(problems) or f"{len(FORMS)} forms are as on the GPU")
    return 1 if problems else 0


def main(mode):
    if mode == "check":
        return check()
    for form, results in run_all():
        if mode == "record":
            print(form.text, "=>", answer_of(form, results))
            continue
        print(form.text)
        columns = [struct.unpack(f"<{THREADS}Q", column(kind, place))
                   for place, kind in enumerate(operands_of(form, "$"))]
        for row in zip(*columns, *results):
            print("", *(f"{bits:x}" for bits in row))
    return 0


if __name__ == "__main__":
    if sys.argv[1:-1] == ["split"]:
        for number, one in enumerate(FORMS):
            Path(sys.argv[2], str(number)).write_text(HEADER + kernel_of(number, one))
        sys.exit()
    if sys.argv[1:] not in (["record"], ["check"], ["values"]):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
