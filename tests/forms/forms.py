"""The instruction forms that are recorded on a GPU.

A form is a piece of PTX. Each $kind in it is a register with a generated operand, and each #type
one for a result. It may use the scratch registers t0 to t3 (32 bits), h0 and h1 (16), w0 and w1
(64) and p0. `shared` and `global` hold the addresses of 32 bytes that are the thread's own.
"""
from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Form:
    text: str
    # An approximate form may be off by this share of the GPU's result, or by this amount.
    relative: float = 0
    absolute: float = 0
    # The ISA does not say which NaN comes out.
    any_nan: bool = False


def each(template, relative=0, absolute=0, any_nan=False, **choices):
    """A form for each way to fill in the template. A choice of _ stands for nothing."""
    for values in product(*(choice.split() for choice in choices.values())):
        text = template
        for name, value in zip(choices, values):
            text = text.replace(f"<{name}>", value.strip("_"))
        yield Form(text, relative, absolute, any_nan)


INTEGERS = "u16 s16 u32 s32 u64 s64"
ALL_INTEGERS = "u8 s8 " + INTEGERS
WORDS = "u32 s32"
LONG = "u32 s32 u64 s64"
BITS = "b16 b32 b64"
ROUNDINGS = ".rn .rz .rm .rp"
TO_INTEGER = ".rni .rzi .rmi .rpi"
FTZ = "_ .ftz"
SAT = "_ .sat"
ORDERED = "eq ne lt le gt ge"
COMPARISONS = ORDERED + " equ neu ltu leu gtu geu num nan"
UNARY = "#<T>, $<T>"
BINARY = UNARY + ", $<T>"
TERNARY = BINARY + ", $<T>"


def integers():
    yield from each("<O>.<T> " + BINARY, O="add sub mul.lo mul.hi div rem min max", T=INTEGERS)
    yield from each("<O>.<T> " + TERNARY, O="mad.lo mad.hi sad", T=INTEGERS)
    yield from each("<O>.<T> " + UNARY, O="abs neg", T="s16 s32 s64")
    yield from each("<O>.<T> " + BINARY, O="add.sat sub.sat min.relu max.relu", T="s32")
    yield from each("<O>.<T> " + BINARY, O="add min max", T="u16x2 s16x2")
    yield from each("<O>.relu.<T> " + BINARY, O="min max", T="s16x2")
    yield from each("<O>.sat.<T> " + TERNARY, O="mad.hi mad24.hi", T="s32")
    for narrow, wide in (("16", "32"), ("32", "64")):
        operands = f"<S>{narrow} #<S>{wide}, $<S>{narrow}, $<S>{narrow}"
        yield from each(f"mul.wide.{operands}", S="u s")
        yield from each(f"mad.wide.{operands}, $<S>{wide}", S="u s")
    yield from each("mul24.<H>.<T> " + BINARY, H="lo hi", T=WORDS)
    yield from each("mad24.<H>.<T> " + TERNARY, H="lo hi", T=WORDS)
    yield from each(f"<O>.cc.<T> {BINARY}; <O>c.cc.<T> {BINARY}; <O>c.<T> {BINARY}",
                    O="add sub", T=LONG)
    yield from each(f"mad.<H>.cc.<T> {TERNARY}; madc.<H>.cc.<T> {TERNARY}; madc.hi.<T> {TERNARY}",
                    H="lo hi", T=LONG)
    yield from each("<O>.<A>.<B> #u32, $u32, $u32, $u32", O="dp4a dp2a.lo dp2a.hi",
                    A=WORDS, B=WORDS)


def bits():
    yield from each("<O>.<T> " + BINARY, O="and or xor", T=BITS + " pred")
    yield from each("not.<T> " + UNARY, T=BITS + " pred")
    yield from each("cnot.<T> " + UNARY, T=BITS)
    yield from each("lop3.<T> " + TERNARY + ", <L>", T="b32", L="0x96 0xE8 0x1B")
    yield from each("shl.<T> #<T>, $<T>, <C>", T=BITS, C="$count 3 70")
    yield from each("shr.<T> #<T>, $<T>, <C>", T=f"{BITS} {INTEGERS}", C="$count 3 70")
    yield from each("shf.<D>.<M>.b32 #b32, $b32, $b32, $count", D="l r", M="wrap clamp")
    yield from each("prmt.<T><M> " + TERNARY, T="b32", M="_ .f4e .b4e .rc8 .ecl .ecr .rc16")
    yield from each("<O>.<T> #u32, $<T>", O="popc clz", T="b32 b64")
    yield from each("bfind<S>.<T> #u32, $<T>", S="_ .shiftamt", T=LONG)
    yield from each("brev.<T> " + UNARY, T="b32 b64")
    yield from each("fns.b32 #b32, $b32, $lane, <N>", N="0 1 3 -1 -2")
    yield from each("bfe.<T> #<T>, $<T>, $count, $count", T=LONG)
    yield from each("bfi.<T> " + BINARY + ", $count, $count", T="b32 b64")
    yield from each("szext.<M>.<T> #<T>, $<T>, $count", M="wrap clamp", T=WORDS)
    yield from each("bmsk.<M>.b32 #b32, $count, $count", M="wrap clamp")


def reals():
    modes = {"R": ROUNDINGS, "F": FTZ, "T": "f32"}
    yield from each("<O><R><F><S>.<T> " + BINARY, O="add sub mul", S=SAT, **modes)
    yield from each("<O><R><F><S>.<T> " + TERNARY, O="fma mad", S=SAT, **modes)
    yield from each("div<R><F>.<T> " + BINARY, **modes)
    yield from each("<O><R><F>.<T> " + UNARY, O="rcp sqrt", **modes)
    yield from each("<O><F>.<T> " + UNARY, any_nan=True, O="abs neg", F=FTZ, T="f32")
    yield from each("<O><F><N><X>.<T> " + BINARY, O="min max", F=FTZ, N="_ .NaN",
                    X="_ .xorsign.abs", T="f32")
    double = {"any_nan": True, "T": "f64"}
    yield from each("<O><R>.<T> " + BINARY, O="add sub mul div", R=ROUNDINGS, **double)
    yield from each("fma<R>.<T> " + TERNARY, R=ROUNDINGS, **double)
    yield from each("<O><R>.<T> " + UNARY, O="rcp sqrt", R=ROUNDINGS, **double)
    yield from each("<O>.<T> " + UNARY, O="abs neg", **double)
    yield from each("<O>.<T> " + BINARY, O="min max", **double)
    yield from each("copysign.<T> " + BINARY, T="f32 f64")
    yield from each("testp.<K>.<T> #pred, $<T>", T="f32 f64",
                    K="finite infinite number notanumber normal subnormal")


def underflows():
    """Results just below the least normal number, which .ftz flushes unless they round up."""
    factors = ("and.b32 t0, $b32, 3; add.u32 t0, t0, 0x800000; "
               "and.b32 t1, $count, 7; sub.u32 t1, 0x3F800000, t1; ")
    yield from each(factors + "mul<R>.ftz.f32 #f32, t0, t1", R=ROUNDINGS)
    yield from each(factors + "cvt.f64.f32 w0, t0; cvt.f64.f32 w1, t1; mul.rn.f64 w0, w0, w1; "
                    "cvt<R>.ftz.f32.f64 #f32, w0", R=ROUNDINGS)
    yield Form("and.b16 h0, $b16, 3; add.u16 h0, h0, 0x400; and.b16 h1, $b16, 7; "
               "sub.u16 h1, 0x3C00, h1; mul.ftz.f16 #f16, h0, h1")


def approximations():
    """With the bounds of the ISA. A result that is subnormal may be off by its last place."""
    single = {"F": FTZ, "T": "f32"}
    yield from each("div.<K><F>.<T> " + BINARY, 2**-22, 2**-126, K="approx full", **single)
    yield from each("<O>.approx<F>.<T> " + UNARY, 2**-22, 2**-148, O="rcp sqrt rsqrt ex2", **single)
    yield from each("lg2.approx<F>.<T> " + UNARY, 2**-22, 2**-22, **single)
    yield from each("<O>.approx<F>.<T> #<T>, $angle", 0, 2**-20.5, O="sin cos", **single)
    yield from each("tanh.approx.<T> " + UNARY, 2**-11, T="f32")
    yield from each("<O>.approx.ftz.<T> " + UNARY, 2**-19, O="rcp rsqrt", T="f64")
    yield from each("rsqrt.approx.<T> " + UNARY, 2**-50, T="f64")
    yield from each("<O>.approx.<T> " + UNARY, 2**-9.9, 2**-24, O="ex2 tanh", T="f16")
    yield from each("<O>.<T> " + UNARY, 2**-7, 2**-126, O="ex2.approx.ftz tanh.approx", T="bf16")


def halves():
    half, brain = "f16 f16x2", "bf16 bf16x2"
    yield from each("<O><F><S>.<T> " + BINARY, O="add sub mul", F=FTZ, S=SAT, T=half)
    yield from each("<O>.<T> " + BINARY, O="add sub mul", T=brain)
    yield from each("fma.rn<F><S>.<T> " + TERNARY, F=FTZ, S="_ .sat .relu", T=half)
    yield from each("fma.rn<S>.<T> " + TERNARY, S="_ .relu", T=brain)
    yield from each("<O>.<T> " + UNARY, O="abs neg", T=f"{half} {brain}")
    yield from each("<O>.ftz.<T> " + UNARY, O="abs neg", T=half)
    yield from each("<O><N><X>.<T> " + BINARY, O="min max", N="_ .NaN", X="_ .xorsign.abs",
                    T=f"{half} {brain}")


def fusions():
    """Where ptxas makes one rounding of two, and where it does not."""
    for kind, t, u in (("f32", "t0", "t1"), ("f64", "w0", "w1"), ("f16", "h0", "h1"),
                       ("f16x2", "t0", "t1"), ("bf16", "h0", "h1")):
        x, out = f"$near_{kind}", f"#{kind}"
        first, second = (f"mul.{kind} {reg}, {x}, {x}; " for reg in (t, u))
        add, sub = f"add.{kind} {out}, ", f"sub.{kind} {out}, "
        for text in (
                f"{first}{add}{t}, {x}", f"{first}{add}{x}, {t}", f"{first}{sub}{t}, {x}",
                f"{first}{sub}{x}, {t}", f"{first}neg.{kind} {u}, {t}; {add}{u}, {x}",
                f"{first}{add}{t}, {x}; {sub}{t}, {x}", f"{first}{second}{add}{t}, {u}",
                f"{first}{second}{sub}{u}, {t}", f"{first}add.rn.{kind} {out}, {t}, {x}",
                f"mul.rn.{kind} {t}, {x}, {x}; {add}{t}, {x}",
                f"{first}{add}{t}, {x}; mul.{kind} {out}, {t}, {x}"):
            yield Form(text)


def comparisons():
    compare = "setp.<C><F>.<T> #pred, $<T>, $<T>"
    yield from each(compare, C=ORDERED, F="_", T=INTEGERS)
    yield from each(compare, C="lo ls hi hs", F="_", T="u32")
    yield from each(compare, C="eq ne", F="_", T=BITS)
    yield from each(compare, C=COMPARISONS, F=FTZ, T="f32 f16")
    yield from each(compare, C=COMPARISONS, F="_", T="f64 bf16")
    yield from each("setp.lt<L>.<T> #pred|#pred, $<T>, $<T>, !$pred", L=".and .or .xor",
                    T="s32 f32 f16x2 bf16x2")
    yield from each("set.<C>.<D>.<T> #<D>, $<T>, $<T>", C="lt ne", D="u32 s32 f32",
                    T="s32 u64 f32 f64")
    yield from each("set.<C>.<T>.<T> " + BINARY, C="lt geu", T="f16 f16x2 bf16x2")
    yield from each("set.le.u32.<T> #u32, $<T>, $<T>", T="f16 f16x2 bf16 bf16x2")
    yield from each("selp.<T> " + BINARY + ", $pred", T=BITS + " f32 f64")
    yield from each("slct<F>.<T>.f32 " + BINARY + ", $f32", F=FTZ, T="b32 f64")
    yield from each("slct.<T>.s32 " + BINARY + ", $s32", T="b16 f32")


def conversions():
    convert = "cvt<M>.<D>.<T> #<D>, $<T>"
    yield from each(convert, M="_", D=ALL_INTEGERS, T=ALL_INTEGERS)
    yield from each(convert, M=".sat", D="u8 s8 u16 s16", T=LONG)
    yield from each(convert, M=".sat", D="u32 u64", T="s32 s64")
    yield from each(convert, M=".sat", D="s32 s64", T="u64")
    yield from each("cvt.<D>.<T> #b32, $b32", D="u8 s8 u16 s16", T="u8 s8 s16")
    yield from each("cvt.<D>.<T> #b64, $b64", D="s32 u32 s64", T="s8 s16 s32 u32")
    yield from each(convert, M=ROUNDINGS, D="f16 f32 f64", T=ALL_INTEGERS)
    yield from each(convert, M=ROUNDINGS, D="bf16", T=INTEGERS)
    yield from each(convert, M=TO_INTEGER, D=ALL_INTEGERS, T="f16 f32 f64")
    yield from each(convert, M=TO_INTEGER, D=INTEGERS, T="bf16")
    yield from each(convert, M=".rpi.ftz .rmi.ftz", D="s32", T="f32")
    yield from each("cvt<M>.<T>.<T> " + UNARY, any_nan=True, M=TO_INTEGER, T="f16 bf16 f32 f64")
    yield from each(convert, M=".sat .ftz.sat .rmi.ftz", D="f32", T="f32")
    yield from each(convert, any_nan=True, M="_", D="f32 f64", T="f16 bf16")
    yield from each(convert, any_nan=True, M=FTZ, D="f64", T="f32")
    yield from each(convert, any_nan=True, M=ROUNDINGS, D="f16 bf16 f32", T="f64")
    yield from each(convert, any_nan=True, M=".rn.ftz .rn.sat", D="f32", T="f64")
    yield from each(convert, M=ROUNDINGS + " .rn.relu .rz.relu .rn.satfinite", D="f16 bf16",
                    T="f32")
    yield from each(convert, any_nan=True, M=".rna .rn .rz .rn.relu", D="tf32", T="f32")
    yield from each(convert + ", $<T>", M=".rn .rz .rn.relu", D="f16x2 bf16x2", T="f32")
    eight = {"M": ".rn.satfinite .rn.satfinite.relu", "D": "e4m3x2 e5m2x2"}
    yield from each(convert + ", $<T>", T="f32", **eight)
    yield from each(convert, T="f16x2", **eight)
    yield from each(convert, M=".rn .rn.relu", D="f16x2", T="e4m3x2 e5m2x2")
    yield from each("cvt.pack.sat.<D>.s32 #b32, $s32, $s32", D="u16 s16")
    yield from each("cvt.pack.sat.<D>.s32.b32 #b32, $s32, $s32, $b32", D="u8 s8 u4 s4 u2 s2")


def moves():
    yield from each("mov.<T> " + UNARY, T=BITS + " pred f32 f64")
    yield Form("mov.b32 #b32, {$b16, $b16}; mov.b64 #b64, {$b32, $b32}")
    yield Form("mov.b32 {#b16, #b16}, $b32; mov.b64 {_, #b32}, $b64")
    yield Form("mov.b64 #b64, {$b16, $b16, $b16, $b16}; mov.b64 {#b16, #b16, #b16, #b16}, $b64")
    yield Form("mov.f32 #f32, -1.5e3; mov.f64 #f64, 0.1; "
               "mov.u32 #u32, (1 << 4 | 3) * WARP_SZ - 010")
    yield from each("mov.u32 #u32, %<R>", R="tid.x tid.y ntid.x ctaid.x nctaid.x nctaid.z laneid "
                    "lanemask_eq lanemask_lt lanemask_le lanemask_gt lanemask_ge dynamic_smem_size")
    yield from each("cvta.<S>.u64 w0, <S>; isspacep.<Q> #pred, w0; cvta.to.<S>.u64 w1, w0; "
                    "setp.eq.u64 #pred, w1, <S>", S="shared global", Q="shared global local const")
    yield from each("st.<S>.b64 [<S>], $b64; ld.<S>.<T> #<R>, [<S>]", S="shared global",
                    T="u8 s8 u16 s16 u32 s32", R="b32 b64")
    yield from each("st.<S>.v4.<T> [<S>], {$<T>, $<T>, $<T>, $<T>}; "
                    "ld.<S>.v2.<T> {#<T>, #<T>}, [<S>]; ld.volatile.<S>.b32 #b32, [<S>]",
                    S="shared global", T="u8 s16 f32")
    yield Form("createpolicy.fractional.L2::evict_last.b64 w0, 1.0; prefetch.global.L2 [global]; "
               "st.global.L2::cache_hint.b32 [global], $b32, w0; fence.acq_rel.gpu; membar.gl; "
               "nanosleep.u32 1; pmevent 1; ld.acquire.gpu.global.b32 #b32, [global]")
    yield Form("stacksave.u64 w1; alloca.u64 w0, 24, 16; st.local.b32 [w0+20], $b32; "
               "ld.local.b32 #b32, [w0+20]; stackrestore.u64 w1")
    yield from each("st.global.v4.b32 [global], {$b32, $b32, $b32, $b32}; "
                    "cp.async.ca.shared.global [shared], [global], 16<N>; cp.async.wait_all; "
                    "ld.shared.v2.b64 {#b64, #b64}, [shared]", N="_ ,0 ,5 ,$pred")
    yield Form("mbarrier.init.shared.b64 [shared], 2; mbarrier.arrive.shared.b64 w0, [shared]; "
               "mbarrier.test_wait.shared.b64 #pred, [shared], w0; "
               "mbarrier.arrive.shared.b64 _, [shared]; "
               "mbarrier.test_wait.shared.b64 #pred, [shared], w0; "
               "mbarrier.test_wait.parity.shared.b64 #pred, [shared], 1")


def atomics():
    def around(operation):
        return f"st.<S>.b<B> [<S>], $<T>; {operation}; ld.<S>.b<B> #<T>, [<S>]"
    atom = around("atom.<S>.<O>.<T> #<T>, [<S>], $<T>")
    spaces = {"S": "shared global"}
    yield from each(atom, O="add min max", T=WORDS, B="32", **spaces)
    yield from each(atom, O="inc dec", T="u32", B="32", **spaces)
    yield from each(atom, O="min max", T="u64 s64", B="64", **spaces)
    yield from each(atom, O="add", T="f32", B="32", **spaces)
    yield from each(atom, any_nan=True, O="add", T="u64 f64", B="64", **spaces)
    yield from each(atom, O="add.noftz", T="f16 bf16", B="16", **spaces)
    yield from each(atom, O="add.noftz", T="f16x2 bf16x2", B="32", **spaces)
    yield from each(around("red.<S>.<O>.<T> [<S>], $<T>"), O="add max", T="s32", B="32", **spaces)
    for size in ("32", "64"):
        yield from each(atom, O="and or xor exch", T=f"b{size}", B=size, **spaces)
    for size in ("16", "32", "64"):
        yield from each(around("atom.<S>.cas.<T> #<T>, [<S>], $<T>, $<T>"), T=f"b{size}", B=size,
                        **spaces)


def collectives():
    yield from each("shfl.sync.<M>.b32 #b32|#pred, $b32, $count, <C>, -1", M="up down bfly idx",
                    C="0 31 0x1800 0x181F $b32")
    yield from each("vote.sync.<M>.pred #pred, <P>, -1", M="all any uni", P="$pred !$pred $rare")
    yield Form("vote.sync.ballot.b32 #b32, $pred, -1; activemask.b32 #b32; "
               "elect.sync #b32|#pred, -1")
    yield from each("match.any.sync.<T> #b32, $<T>, -1; match.all.sync.<T> #b32|#pred, $<T>, -1",
                    T="b32 b64")
    yield from each("redux.sync.<O>.<T> " + UNARY + ", -1", O="add min max", T=WORDS)
    yield from each("redux.sync.<O>.<T> " + UNARY + ", -1", O="and or xor", T="b32")
    yield Form("bar.red.popc.u32 #u32, 0, $pred; barrier.red.and.pred #pred, 1, !$rare; "
               "bar.red.or.pred #pred, 2, 128, $rare; bar.warp.sync -1")
    yield Form("mov.pred p0, $pred; vote.sync.ballot.b32 t0, p0, -1; not.b32 t1, t0; "
               "@p0 redux.sync.add.u32 t2, $u32, t0; @!p0 redux.sync.max.u32 t2, $u32, t1; "
               "mov.b32 #b32, t2")


def matrices():
    def registers(operand, count):
        return "{" + ", ".join([operand] * count) + "}"
    # Small whole numbers, whose sums are exact in any order.
    for shape, kind, a, b, total, count in (
            ("m16n8k8", "f16", 2, 1, "f32", 4), ("m16n8k16", "f16", 4, 2, "f32", 4),
            ("m16n8k16", "f16", 4, 2, "f16", 2), ("m16n8k8", "bf16", 2, 1, "f32", 4),
            ("m16n8k16", "bf16", 4, 2, "f32", 4), ("m16n8k4", "tf32", 2, 1, "f32", 4),
            ("m16n8k8", "tf32", 4, 2, "f32", 4), ("m8n8k4", "f64", 1, 1, "f64", 2),
            ("m16n8k8", "f64", 4, 2, "f64", 4), ("m8n8k16", "s8", 1, 1, "s32", 2),
            ("m16n8k16", "u8", 2, 1, "s32", 4), ("m16n8k32", "s8", 4, 2, "s32", 4),
            ("m16n8k64", "s4", 4, 2, "s32", 4), ("m16n8k32", "e4m3", 4, 2, "f32", 4)):
        factor = "$b32" if total == "s32" else f"$whole_{kind}"
        addend = "$count" if total == "s32" else f"$whole_{total}"
        result = "#f16x2" if total == "f16" else f"#{total}"
        yield Form(f"mma.sync.aligned.{shape}.row.col.{total}.{kind}.{kind}.{total} "
                   f"{registers(result, count)}, {registers(factor, a)}, {registers(factor, b)}, "
                   f"{registers(addend, count)}")
    for count in (1, 2, 4):
        fill = f"st.shared.v4.b32 [shared], {registers('$b32', 4)}; bar.warp.sync -1; "
        small = f"matrix.sync.aligned.m8n8.x{count}<X>.shared.b16"
        yield from each(f"{fill}ld{small} {registers('#b32', count)}, [shared]", X="_ .trans")
        yield from each(f"{fill}st{small} [shared], {registers('$b32', count)}; bar.warp.sync -1; "
                        "ld.shared.v2.b64 {#b64, #b64}, [shared]", X="_ .trans")
    yield Form("movmatrix.sync.aligned.m8n8.trans.b16 #b32, $b32")


def video():
    operands = " #b32, $b32, $b32, $b32"
    yield from each("<O><N>.<T>.<T>.<T><M>" + operands, O="vadd vsub vavrg vabsdiff vmin vmax",
                    N="2 4", T=WORDS, M="_ .sat .add")
    yield from each("vset<N>.<T>.<T>.<C>" + operands, N="2 4", T=WORDS, C=ORDERED)
    yield from each("<O>4.<T>.sat" + operands, O="vadd vsub vavrg vabsdiff vmin vmax",
                    T="u32.s32.s32 s32.u32.u32 s32.u32.s32")
    yield from each("<O>.<T>.<T>.<T> " + BINARY, O="vadd vsub vabsdiff vmin vmax", T=WORDS)
    yield from each("vset.<T>.<T>.lt " + BINARY, T=WORDS)


FAMILIES = (integers, bits, reals, underflows, approximations, halves, fusions, comparisons,
            conversions, moves, atomics, collectives, matrices, video)
FORMS = [form for family in FAMILIES for form in family()]
