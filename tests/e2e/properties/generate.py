#!/usr/bin/env python3
"""generate.py SEED: print a random C++ program, rich in control flow and free of undefined behaviour.

Every statement stirs one hash, so any wrong turn changes what the program prints. A function calls
only those before it, and all draw on one supply of fuel, so the program ends.
"""
import random
import sys

FUNCTIONS = 14
PRELUDE = """#include <stdio.h>
typedef unsigned long word;
static word hash, fuel;
static inline word stir(word x) { return hash = (hash ^ x ^ hash >> 29) * 0x9e3779b97f4a7c15; }
struct Guard { word x; ~Guard() { stir(x); } };
struct Error { word x; };
__attribute__((noinline, cold, noreturn)) static void raise(word x) { if (x & 64) throw Error{x}; throw x; }
__attribute__((noinline, cold)) static void rare(word x) { stir(~x); }
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.function = 0

    def variable(self):
        return self.random.choice("abcd")

    def value(self, depth=2):
        if not depth:
            return self.random.choice([self.variable(), "(hash >> 33)", f"{self.random.randrange(1, 999)}ul"])
        shape = self.random.choice(["({} + {})", "({} ^ {})", "({} * {})", "({} / ({} | 1))", "({} >> ({} & 31))",
                                    "(word)((unsigned)({}) * 0.37 + (unsigned char)({}))"])
        return shape.format(self.value(depth - 1), self.value(depth - 1))

    def condition(self):
        return self.random.choice(["{} < {}", "(long){} >= (long){}", "{} & 8 && {} & 2", "{} % 3 == {} % 2"]).format(
            self.value(1), self.value(0))

    def callee(self):
        return f"f{self.random.randrange(self.function)}"

    def switch(self, depth):
        size = self.random.choice([4, 8, 16])
        cases = [f"case {case}: {self.block(depth)} {self.random.choice(['break;', 'break;', ''])}"
                 for case in range(size)]
        if self.random.random() < 0.5:
            return f"switch ({self.value()} % {size}) {{ {' '.join(cases)} break; default: __builtin_unreachable(); }}"
        return f"switch ({self.value()} % {size + 3}) {{ {' '.join(cases)} }}"

    def computed_goto(self):
        """A function of its own, since C++ allows no computed goto in the scope of a destructor."""
        names = [f"l{label}" for label in range(5)]
        by_difference = self.random.random() < 0.5
        table = ("static const int t[] = {" + ", ".join(f"(int)((char *)&&{name} - (char *)&&l0)" for name in names)
                 if by_difference else "static void *const t[] = {" + ", ".join(f"&&{name}" for name in names))
        jump = "goto *((char *)&&l0 + t[stir(a) % 5]);" if by_difference else "goto *t[stir(a) % 5];"
        steps = " ".join(f"{name}: {self.variable()} += {self.value()}; {jump}" for name in names[1:])
        return f"{table}}}; {jump} {steps} l0: return a + b + c + d;"

    def statement(self, depth):
        choices = [
            lambda: f"{self.variable()} = {self.value()}; stir({self.variable()});",
            lambda: f"if (__builtin_expect({self.value(1)} % 7 == 0, 0)) rare({self.variable()});",
            lambda: f"if ({self.value(1)} % 13 == 0) raise({self.variable()});",
        ]
        if self.function:
            choices += [
                lambda: f"{{ word x = {self.callee()}(b, {self.value(1)}); {self.variable()} += x; }}",
                lambda: f"{{ word (*volatile p)(word, word) = a & 1 ? {self.callee()} : {self.callee()};"
                        f" stir(p == {self.callee()}); c = p(c, d); }}",
                lambda: f"if ({self.condition()}) return {self.callee()}(d, a);",
            ]
        if depth:
            choices += [
                lambda: f"if ({self.condition()}) {self.block(depth - 1)} else {self.block(depth - 1)}",
                lambda: f"for (word n = {self.value(1)} % 5; n--;) {{ {self.block(depth - 1)}"
                        f" if ({self.condition()}) break; }}",
                lambda: self.switch(0),
                lambda: self.switch(depth // 2),
                lambda: f"{{ Guard guard{{{self.value(1)}}}; {self.block(depth - 1)} }}",
                lambda: f"try {self.block(depth - 1)} catch (Error &error) {{ a ^= error.x; }}"
                        + self.random.choice(["", " catch (word x) { b += x; }", " catch (...) { stir(c); throw; }"]),
                lambda: f"{{ volatile char *room = (char *)__builtin_alloca(a % 99 + 1); *room = 1;"
                        f" {self.block(depth - 1)} stir(*room); }}",
            ] * 2
        return self.random.choice(choices)()

    def block(self, depth):
        return "{ " + " ".join(self.statement(depth) for _ in range(self.random.randint(1, 1 + depth))) + " }"

    def program(self):
        lines = [PRELUDE]
        for self.function in range(FUNCTIONS):
            body = self.computed_goto() if self.function % 6 == 1 else f"{self.block(2)} return a ^ b ^ c ^ d;"
            attribute = self.random.choice(["", "static ", "__attribute__((noinline)) "])
            lines.append(f"{attribute}word f{self.function}(word a, word b) {{ if (!fuel) return a; fuel--;"
                         f" word c = stir(a), d = b; {body} }}")
        table = ", ".join(f"f{function}" for function in range(FUNCTIONS))
        lines.append(f"word (*functions[])(word, word) = {{{table}}};")
        lines.append(f"int main() {{ for (word i = 0; i < 600; i++) {{ fuel = 50;"
                     f" try {{ stir(functions[i % {FUNCTIONS}](i, hash)); }} catch (...) {{ stir(i); }}"
                     ' printf("%lx\\n", hash); } }')
        return "\n".join(lines)


print(Generator(int(sys.argv[1])).program())
