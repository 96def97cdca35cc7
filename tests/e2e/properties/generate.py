#!/usr/bin/env python3
"""generate.py SEED: build a random program in the current folder, and print its architecture.

It writes in/program, perhaps with in/libpart.so and an interposer.so to preload, and leaves the
sources and build.sh. Every statement stirs one hash, so any wrong turn or changed address changes
what the program prints. A piece calls only those before it, and all draw on one supply of fuel, so
the program ends. With an argument, it takes the same few paths over and over.
"""
import random
import shlex
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
from builds import Build  # noqa: E402
from pieces import HOOKS, Pieces, listed  # noqa: E402

PRELUDE = """#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
// Without what may make bfarm leave a function alone, so that copies and originals call each other.
#define PLAIN NOINLINE __attribute__((patchable_function_entry(0), no_speculative_load_hardening))
#define OFFSET(address) ((word)(address) - (word)&basis)
#define AT(offset) ((void *)((word)&basis + (offset)))
typedef unsigned long word;
typedef word function(word, word);
extern word hash, fuel, may_escape;
extern jmp_buf resumption;
static char basis;
static inline word stir(word x) { return hash = (hash ^ x ^ hash >> 29) * 0x9e3779b97f4a7c15; }
static inline word hide(word x) { volatile word hidden = x; return hidden; }
static int by_value(const void *a, const void *b) { return (*(word *)a > *(word *)b) - (*(word *)a < *(word *)b); }
NOINLINE __attribute__((cold)) static void rare(word x) { stir(~x); }
#ifdef __cplusplus
struct Guard { word x; ~Guard() { stir(x); } };
struct Error { word x; };
NOINLINE __attribute__((cold, noreturn)) static void escape(word x) { if (x & 64) throw Error{x}; throw x; }
#define ATTEMPT(statement) try { statement; } catch (...) { stir(1); }
#else
NOINLINE __attribute__((cold, noreturn)) static void escape(word x) { stir(x); longjmp(resumption, 1); }
#define ATTEMPT(statement) if (!setjmp(resumption)) statement
#endif
"""
STATE = "word hash, fuel, may_escape;\njmp_buf resumption;\n"
MAIN = """
#ifdef __cplusplus
extern "C" void __ubsan_handle_function_type_mismatch_v1(void *, void *, void *, void *) { hash++; }
#endif
// Far from any other function's patch site, so that there is always something to move.
__asm__(".pushsection .apart, \\"ax\\"; .zero 256; .popsection");
static PLAIN __attribute__((section(".apart"))) void attempt(word which, word a) {
  fuel = 30;
  ATTEMPT(stir(pieces[which](a, hash)));
}
int main(int count, char **arguments) {
  word size = sizeof pieces / sizeof *pieces;
  may_escape = count == 1;
  for (word i = 0; may_escape && i < 1000; i++) {
    attempt(i % size, i);
    printf("p%lu %lx\\n", i % size, hash);
  }
  word sum = 0;
  for (word i = 0; !may_escape && i < 6000 * sizeof favorites / sizeof *favorites; i++) {
    hash = i % 64 == 0;
    attempt(favorites[i / 6000], 1);
    sum += hash;
  }
  printf("%lx\\n", sum);
}
"""


def hooks(numbers, chooser):
    """Small functions of the library, which the program and the interposer define too."""
    return "".join(f"word p{number}(word a, word b) {{ return a * {chooser.randrange(3, 99)} + b; }}\n"
                   for number in numbers)


def write_sources(chooser, build):
    """Returns the text of each source file, by its stem."""
    pieces = Pieces(chooser, build)
    pieces.callees = [f"p{number}" for number in range(HOOKS)]
    kinds = pieces.kinds()
    chooser.shuffle(kinds)
    texts = [pieces.make(kind) for kind in kinds]
    head = PRELUDE + f"function {listed('$', pieces.callees)};\n"
    favorites = chooser.sample(range(HOOKS, len(pieces.callees)), 5)
    tail = (f"static function *pieces[] = {{{listed('$', pieces.callees)}}};\n"
            f"static const word favorites[] = {{{listed('$', favorites)}}};{MAIN}")
    first = head + STATE + hooks(range(HOOKS), chooser)
    if not build.has_library:
        return {"program": first + "".join(texts) + tail}
    half = len(texts) // 2
    return {"part": first + "".join(texts[:half]),
            "interposer": head + hooks([1, 2], chooser),
            "program": head + hooks([0], chooser) + "".join(texts[half:]) + tail}


def main():
    seed = int(sys.argv[1])
    chooser = random.Random(seed)
    build = Build(seed, chooser)
    suffix = ".cc" if build.is_cxx else ".c"
    for stem, text in write_sources(chooser, build).items():
        Path(stem + suffix).write_text(text)
    commands = [["mkdir", "in"]]
    linking = []
    if build.has_library:
        commands += [build.command("part" + suffix, "in/libpart.so"),
                     build.command("interposer" + suffix, "interposer.so")]
        linking = ["-Lin", "-lpart", "-Wl,-rpath,$ORIGIN"]
    commands.append(build.command("program" + suffix, "in/program", *linking))
    Path("build.sh").write_text("".join(shlex.join(command) + "\n" for command in commands))
    print(build.arch)
    return subprocess.run(["sh", "-e", "build.sh"]).returncode


if __name__ == "__main__":
    sys.exit(main())
