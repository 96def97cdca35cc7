"""Chooses how a random program is built: compiler, architecture, language, linking and hardening."""
import collections

X86, ARM = "x86_64", "aarch64"
GCC, CLANG_14, CLANG_19 = "gcc", "clang-14", "clang-19"
ANY_ARCH, CLANG, ANY_COMPILER = (X86, ARM), (CLANG_14, CLANG_19), (GCC, CLANG_14, CLANG_19)

# Flags that share a word of `claims` do not go together. Some claims mean more: "library" rules out
# a shared library, "fixed" asks for a program at a fixed address and "c++" for that language, and
# "scratch" needs free registers at an indirect call.
Flags = collections.namedtuple("Flags", "text archs compilers claims", defaults=[ANY_ARCH, ANY_COMPILER, ""])

# Seed N has the Nth of these, so a run of consecutive seeds has them all.
MAIN_FLAGS = [
    Flags("-fcf-protection", [X86], claims="branches"),
    Flags("-mbranch-protection=standard", [ARM], claims="branches"),
    Flags("-mharden-sls=all", [X86], [GCC, CLANG_19], "sls"),
    Flags("-mharden-sls=all", [ARM], claims="sls"),
    Flags("-mspeculative-load-hardening", [X86], CLANG, "branches model scratch"),
    Flags("-mspeculative-load-hardening", [ARM], CLANG, "branches sls scratch"),
    Flags("-mretpoline", [X86], CLANG, "branches model scratch"),
    Flags("-mindirect-branch=thunk -mfunction-return=thunk", [X86], [GCC], "branches model"),
    Flags("-mindirect-branch=thunk-inline -mfunction-return=thunk-inline", [X86], [GCC], "branches"),
    Flags("-fzero-call-used-regs=all-gpr", compilers=[GCC], claims="zero"),
    Flags("-fzero-call-used-regs=used-gpr", compilers=[GCC, CLANG_19], claims="zero"),
    Flags("-fsanitize=function -fsanitize-trap=function", compilers=[CLANG_19], claims="prefix model"),
    Flags("-fsanitize=function -fno-sanitize-link-runtime", [X86], [CLANG_14], "prefix model c++"),
    Flags("-fsanitize=kcfi", compilers=[CLANG_19], claims="prefix scratch model"),
    Flags("-fsanitize=cfi -fno-sanitize-ignorelist -flto -fvisibility=hidden", compilers=CLANG,
          claims="prefix library linker model branches"),
    Flags("-fpatchable-function-entry=5", claims="prefix linker"),
    Flags("-fpatchable-function-entry=4,2", claims="prefix linker"),
    Flags("-mcmodel=large", [X86], claims="model"),
    Flags("-mcmodel=large", [ARM], claims="model library fixed"),
    Flags("-mcmodel=medium", [X86], [GCC, CLANG_19], "model"),
    Flags("-mcmodel=tiny", [ARM], claims="model library linker"),
    Flags("-static", claims="library linker fixed"),
    Flags("-fstack-clash-protection -fstack-protector-all"),
    Flags("-fipa-ra -fno-inline", compilers=[GCC]),
    Flags("", [X86], [CLANG_19]),
    Flags("", [ARM], [CLANG_19]),
]
MORE_FLAGS = [
    Flags("-fno-plt"),
    Flags("-fno-inline"),
    Flags("-fno-omit-frame-pointer"),
    Flags("-fnon-call-exceptions", compilers=[GCC]),
    Flags("-fno-semantic-interposition", compilers=[GCC]),
    Flags("-falign-functions=1"),
    Flags("-g"),
    Flags("-mtls-dialect=gnu2", [X86], [GCC], "model linker"),
    Flags("-Wl,-z,pack-relative-relocs", [X86], claims="linker"),
    Flags("-fuse-ld=lld", [X86], claims="linker"),
    Flags("-fuse-ld=gold", [X86], claims="linker"),
]


class Build:
    def __init__(self, seed, random):
        main = MAIN_FLAGS[seed % len(MAIN_FLAGS)]
        self.arch = random.choice([arch for arch in (X86, X86, ARM) if arch in main.archs])
        self.compiler = random.choice(main.compilers)
        self.is_cxx = random.random() < 0.5 or "c++" in main.claims
        self.flags = [random.choice(["-O0", "-O1", "-O2", "-O2", "-O2", "-O3", "-Os"])]
        self.claims = set()
        # Patchable functions stay where they are, which would leave the main flags untested.
        second = random.choice([flags for flags in MAIN_FLAGS if "patchable" not in flags.text])
        for flags in [main, second, *random.sample(MORE_FLAGS, 3)]:
            self.add_if_possible(flags)
        self.is_fixed = "fixed" in self.claims or random.random() < 0.35
        self.has_library = "library" not in self.claims and random.random() < 0.6
        self.avoid_faults_of_compilers()
        # Checks of types fail on a PLT entry that stands for a library's function.
        self.is_fixed &= not (self.has_library and "prefix" in self.claims)
        if self.compiler == GCC and not self.is_cxx:
            self.flags.append("-Wl,-z,execstack")  # For nested functions. lld does not infer it.
        self.is_bound_now = random.random() < 0.5
        if self.is_bound_now:
            self.flags.append("-Wl,-z,now")
        if "-g" not in self.flags and random.random() < 0.85:
            self.flags.append("-s")

    def add_if_possible(self, flags):
        claims = set(flags.claims.split())
        if self.arch in flags.archs and self.compiler in flags.compilers and not claims & self.claims:
            self.flags += flags.text.split()
            self.claims |= claims

    def avoid_faults_of_compilers(self):
        """With these, the original may crash."""
        if "-mindirect-branch=thunk-inline" in self.flags:
            self.is_cxx = False  # In throwing.
        if "-mspeculative-load-hardening" in self.flags and self.flags[0] == "-O0":
            self.flags[0] = "-O1"

    def command(self, source, output, *more):
        if self.compiler == GCC:
            driver = [f"{self.arch}-linux-gnu-{'g++' if self.is_cxx else 'gcc'}"]
        else:
            driver = [self.compiler.replace("clang", "clang++" if self.is_cxx else "clang"),
                      f"--target={self.arch}-linux-gnu"]
        if output.endswith(".so"):
            placing = ["-fPIC", "-shared"]
        else:
            placing = ["-fno-pie", "-no-pie"] if self.is_fixed else ["-fPIE", "-pie"]
        return [*driver, "-w", *self.flags, *placing, source, "-o", output, *more]
