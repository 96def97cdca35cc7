"""The kinds of piece that a random program is made of.

Each returns the source of some definitions, the last of which is `word NAME(word a, word b)`.
Names that start with `@` are the piece's own. OFFSET gives an address's distance from a variable of
the same image, which the linker has fixed.
"""
import collections

from builds import ANY_ARCH, ANY_COMPILER, ARM, CLANG, CLANG_19, GCC, X86

HOOKS = 4

# With `returns` false, the result's register is preserved too, by some of the compilers.
Convention = collections.namedtuple("Convention", "attribute archs compilers most_arguments returns")
CONVENTIONS = [
    Convention("", ANY_ARCH, ANY_COMPILER, 10, True),
    Convention("preserve_none", [X86], [CLANG_19], 11, True),
    Convention("preserve_none", [ARM], [CLANG_19], 22, True),
    Convention("preserve_most", ANY_ARCH, CLANG, 5, False),
    Convention("preserve_all", [X86], CLANG, 5, False),
    Convention("preserve_all", [ARM], [CLANG_19], 5, False),
    Convention("regcall", [X86], CLANG, 11, True),
    Convention("ms_abi", [X86], ANY_COMPILER, 7, True),
    Convention("swiftcall", ANY_ARCH, CLANG, 6, True),
    Convention("aarch64_vector_pcs", [ARM], ANY_COMPILER, 8, True),
    Convention('no_caller_saved_registers, target("general-regs-only")', [X86], [GCC], 5, False),
]


def listed(pattern, items, separator=", "):
    return separator.join(pattern.replace("$", str(item)) for item in items)


class Pieces:
    def __init__(self, random, build):
        self.random = random
        self.build = build
        self.callees = []  # The pieces so far.

    def either(self, *choices):
        return self.random.choice(choices)

    def variable(self):
        return self.random.choice("abcd")

    def value(self, depth=2):
        if not depth:
            return self.either(self.variable(), "(hash >> 33)", f"{self.random.randrange(1, 999)}ul")
        shape = self.either("({} + {})", "({} ^ {})", "({} * {})", "({} / ({} | 1))", "({} >> ({} & 31))",
                            "(word)((unsigned)({}) * 0.37 + (unsigned char)({}))")
        return shape.format(self.value(depth - 1), self.value(depth - 1))

    def condition(self):
        return self.either("{} < {}", "(long){} >= (long){}", "{} & 8 && {} & 2", "{} % 3 == {} % 2").format(
            self.value(1), self.value(0))

    def index(self, size):
        """Often one that has a usual value."""
        return self.either(f"(stir(a) >> 20) % {size}",
                           f"(stir(b) >> 20 & 15 ? {self.random.randrange(size)} : (hash >> 30) % {size})")

    def callee(self):
        return self.random.choice(self.callees)

    def entry(self, body):
        attribute = self.either("", "NOINLINE ", "PLAIN ")
        return f"{attribute}word @(word a, word b) {{\nif (!fuel) return a; fuel--; word c = stir(a), d = b;\n{body} }}"

    def small_body(self):
        """For a function of a and b. Some are shorter than a jump, and many have no frame."""
        number = self.random.randrange(2, 99)
        return self.either("return a;", f"return a + {number};", f"return a * {number} ^ b;", "return stir(a ^ b);",
                           f"return a & 4 ? b : a / (b | {number});", f"if (a % {number}) return b; rare(a); return 1;",
                           f"return {self.callee()}(b, a);", f"return a & 6 ? b + {number} : {self.callee()}(a, b);",
                           f"for (int n = a & 7; n--;) b = b * {number} + n; return b;")

    def switch(self, depth):
        size = self.either(4, 8, 16)
        cases = " ".join(f"case {case}: {self.block(depth)} {self.either('break;', 'break;', '')}"
                         for case in range(size))
        if self.random.random() < 0.5:
            return f"switch ({self.index(size)}) {{ {cases} break; default: __builtin_unreachable(); }}"
        return f"switch ({self.value()} % {size + 3}) {{ {cases} }}"

    def statement(self, depth):
        choices = [
            lambda: f"{self.variable()} = {self.value()}; stir({self.variable()});",
            lambda: f"if (__builtin_expect({self.value(1)} % 7 == 0, 0)) rare({self.variable()});",
            lambda: f"if ({self.value(1)} % 13 == 0 && may_escape) escape({self.variable()});",
            lambda: f"{{ word x = {self.callee()}(b, {self.value(1)}); {self.variable()} += x; }}",
            lambda: f"{{ function *volatile p = a & 1 ? {self.callee()} : {self.callee()};"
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
                lambda: f"{{ volatile char *room = (char *)__builtin_alloca(a % 99 + 1); *room = 1;"
                        f" {self.block(depth - 1)} stir(*room); }}",
            ] * 2
        if depth and self.build.is_cxx:
            choices += [
                lambda: f"{{ Guard guard{{{self.value(1)}}}; {self.block(depth - 1)} }}",
                lambda: f"try {self.block(depth - 1)} catch (Error &error) {{ a ^= error.x; }}"
                        + self.either("", " catch (word x) { b += x; }", " catch (...) { stir(c); throw; }"),
            ] * 2
        return self.random.choice(choices)()

    def block(self, depth):
        return "{ " + " ".join(self.statement(depth) for _ in range(self.random.randint(1, 1 + depth))) + " }"

    def control_flow(self):
        return self.entry(f"{self.block(2)} return a ^ b ^ c ^ d;")

    def handlers(self):
        """Takes, compares, sorts, subtracts and saves the addresses of functions."""
        size = self.random.randint(2, 7)
        names = [f"@h{number}" for number in range(size)]
        lines = [f"static NOINLINE word {name}(word a, word b) {{ {self.small_body()} }}" for name in names]
        self.random.shuffle(names)
        constant = self.either("", "const ")
        if self.random.random() < 0.5:
            lines.append(f"static function *{constant}@table[] = {{{listed('$', names)}}};")
            slot = "@table[{}]".format
        else:
            lines.append(f"static {constant}struct {{ word tag; function *run; }} @table[] ="
                         f" {{{listed('{7, $}', names)}}};")
            slot = "@table[{}].run".format
        lines.append(f"static int *@saved;\nstatic NOINLINE void @save(void) {{ @saved = (int *)malloc(4 * {size});"
                     f" for (int i = 0; i < {size}; i++) @saved[i] = OFFSET({slot('i')}); }}")
        uses = [
            lambda one, other: f"c += {slot('i')}(c, d);",
            lambda one, other: f"if (c & 1) return {slot('i')}(c, d);",
            lambda one, other: f"c += {one}(c, d);",
            lambda one, other: f"{{ function *p = {slot('i')}; c += p(c, d); stir(p == {one}); stir(OFFSET(p)); }}",
            lambda one, other: f"stir({slot('i')} == {one}); stir(hide((word){one}) == (word){slot('i')});",
            lambda one, other: f"stir((word){slot('i')} < (word){one});",
            lambda one, other: f"stir(OFFSET({one})); stir(OFFSET({slot('i')}));",
            lambda one, other: f"c += ((function *)((word){other} + hide((word){one} - (word){other})))(c, d);",
            lambda one, other: f"c += ((function *)(hide((word){one} ^ 0x5a5a) ^ 0x5a5a))(d, c);",
            lambda one, other: f"c += ((function *)(hide((word){one} + 1) - 1))(d, c);",
            lambda one, other: "if (!@saved) @save(); stir(@saved[i]); c += ((function *)AT(@saved[i]))(c, d);",
            lambda one, other: f"{{ word row[] = {{{listed('(word)$', names)}}}; qsort(row, {size}, 8, by_value);"
                               " c += ((function *)row[i])(c, d); }",
        ]
        if not constant:
            uses.append(lambda one, other: f"if (may_escape && c % 5 == 0) {slot('i')} = {one};")
        chosen = [uses[0], *self.random.sample(uses, 4)]
        body = "\n".join(use(*self.random.sample(names, 2)) for use in chosen)
        return "\n".join([*lines, self.entry(f"word i = {self.index(size)};\n{body} return c;")])

    def label_table(self):
        """Computed gotos through a table of addresses, or of differences."""
        names = [f"l{label}" for label in range(5)]
        if self.random.random() < 0.5:
            table = f"static const int t[] = {{{listed('(int)((char *)&&$ - (char *)&&l0)', names)}}};"
            jump = "goto *((char *)&&l0 + t[(stir(a) >> 20) % 5]);"
        else:
            table = f"static void *{self.either('', 'const ')}t[] = {{{listed('&&$', names)}}};"
            jump = "goto *t[(stir(a) >> 20) % 5];"
        steps = "\n".join(f"{name}: {self.variable()} += {self.value()}; {jump}" for name in names[1:])
        return self.entry(f"{table} {jump}\n{steps}\nl0: return a + b + c + d;")

    def threaded_code(self):
        """An interpreter that hands out its labels, which are compiled into code in the heap."""
        size = self.random.randint(3, 9)
        stored, loaded, kind = self.either(
            ("(word)$", "(void *)$", "word"), ("(word)$", "(void *)$", "word"), ("OFFSET($)", "AT($)", "int"),
            ("(word)$ - (word)@labels[0]", "(void *)((char *)&&l0 + $)", "int"))
        jump = f"goto *{loaded.replace('$', '*next++')};"
        steps = "\n".join(f"l{label}: " + self.either(
            "", "a++;", f"{self.variable()} += {self.value(1)};", f"c ^= {self.callee()}(a, b);",
            f"stir({loaded.replace('$', '*next')} == &&l{self.random.randrange(size)});",
            f"stir(OFFSET(&&l{self.random.randrange(size)}));", f"if ({self.condition()}) {jump} d += 3;")
            + (f" {jump}" if self.random.random() < 0.85 else "") for label in range(1, size))
        look = self.either("", "stir(OFFSET(@labels[i]));", "stir((word)@labels[i] < (word)@labels[1]);",
                           f"for (int k = 0; k < {size}; k++) stir(@labels[k] == @labels[i]);")
        source = f"""static void *const *@labels;
static NOINLINE word @run(const {kind} *next, word a, word b) {{
static void *const labels[] = {{{listed('&&l$', range(size))}}};
word c = 1, d = 2;
if (!next) {{ @labels = labels; return 0; }}
{jump}\n{steps}\n{jump}
l0: return a + b + c + d; }}
""" + self.entry(f"""if (!@labels) @run(({kind} *)hide(0), 0, 0);
{kind} *code = ({kind} *)malloc(9 * sizeof *code);
for (int n = 0; n < 9; n++) {{
word i = n < 8 ? 1 + {self.index(size - 1)} : 0; {look} code[n] = {stored.replace('$', '@labels[i]')}; }}
c = @run(code, c, d); free(code); return c;""")
        if "-mretpoline" in self.build.flags:  # clang then makes labels small numbers.
            return source.replace("OFFSET(", "(word)(").replace("AT(", "(void *)(word)(")
        return source

    def classes(self):
        """Virtual calls, some through thunks, and pointers to members."""
        size = self.random.randint(2, 4)
        lines = ["namespace {", "struct @Left { virtual word f(word a, word b) = 0; word n = 1;"
                 f" NOINLINE word plain(word a, word b) {{ {self.small_body()} }} }};",
                 f"struct @Right {{ virtual word g(word a, word b) {{ {self.small_body()} }} }};"]
        lines += [f"struct @Kind{kind} : @Left, {self.either('', 'virtual ')}@Right {{"
                  + "".join(f" word {method}(word a, word b) override {{ {self.small_body()} }}"
                            for method in self.either("f", "fg")) + f" }} @object{kind};" for kind in range(size)]
        lines += ["}", f"static @Left *volatile @lefts[] = {{{listed('&@object$', range(size))}}};",
                  f"static @Right *volatile @rights[] = {{{listed('&@object$', range(size))}}};",
                  "static word (@Left::*volatile @members[])(word, word) = {&@Left::f, &@Left::plain};"]
        uses = ["c += @rights[i]->g(c, d);", "if (c & 2) return @rights[i]->g(d, c);",
                "c += (@lefts[i]->*@members[c >> 9 & 1])(c, d);", "stir(@members[c >> 9 & 1] == &@Left::plain);",
                "{ auto member = @members[1]; word first; memcpy(&first, &member, 8); stir(OFFSET(first)); }",
                "{ word *slots; memcpy(&slots, (void *)@lefts[i], 8); stir(OFFSET(slots[0])); }",
                "stir(dynamic_cast<@Kind0 *>(@rights[i]) != 0);"]
        body = "\n".join(self.random.sample(uses, 4))
        lines.append(self.entry(f"word i = {self.index(size)}; c += @lefts[i]->f(c, d);\n{body} return c;"))
        return "\n".join(lines)

    def nested_functions(self):
        """gcc passes the enclosing frame in a register of its own, and makes trampolines on the stack."""
        return self.entry(f"""NOINLINE word inner(word a, word b) {{ c += d; {self.small_body()} }}
NOINLINE word outer(word a, word b) {{ return a & 3 ? inner(b, a) : b + d; }}
function *volatile p = {self.either('inner', 'outer', self.callee())};
d = outer(a, b); d += p(d, a); return c + d;""")

    def convention(self):
        """Functions that pass many arguments on, and a caller that keeps many values across their calls."""
        usable = [each for each in CONVENTIONS
                  if self.build.arch in each.archs and self.build.compiler in each.compilers]
        attribute, _, _, most, returns = self.random.choices(
            usable, [3 if each.attribute == "preserve_none" else 1 for each in usable])[0]
        if "scratch" in self.build.claims:
            most = min(most, 6)
        count = self.either(most, most, self.random.randint(2, most))
        names = [f"x{number}" for number in range(count)]
        parameters = [f"word {name}" for name in names]
        if attribute == "swiftcall":
            parameters[-1] = f"void *__attribute__((swift_context)) {names[-1]}"
        cast = "(void *)" if attribute == "swiftcall" else ""
        head = f"__attribute__(({attribute})) {'word' if returns else 'void'} $({', '.join(parameters)})"
        may_force = self.build.compiler != GCC and attribute in ("", "preserve_none") and (attribute or count <= 6)
        tail = "__attribute__((musttail)) return" if may_force else "return"
        total = " + ".join(f"(word){name} * {2 * number + 3}" for number, name in enumerate(names))
        finish = f"return {total};" if returns else f"hash += {total}; return;"
        size = self.random.randint(3, 6)
        # Lazy binding keeps only the registers that the usual convention needs.
        linkage = self.either("", "static ") if self.build.is_bound_now else "static "
        lines = [f"typedef {head.replace('$', '@type')};", "static @type *@table[8];"]
        for number in range(size):
            direct = f"@f{self.random.randrange(number or 1)}({', '.join(names)})"
            indirect = f"@table[x0 % {number or 1}]({', '.join(names)})"
            body = finish if not number else self.either(
                finish, f"x0 += 3; {tail} {direct};", f"x0 = x0 >> 3 ^ 5; {tail} {indirect};",
                f"if (x0 & 7) {{ {finish} }} {tail} {self.either(direct, indirect)};",
                f"{'x0 +=' if returns else ''} {self.either(direct, indirect)}; hash++; {finish}",
                f"switch (x0 % 6) {{ {listed('case $: x0 = x0 / (hash | $ + 1) + $; hash += $;', range(5), ' ')} }}"
                f" {tail} {direct};")
            lines.append(f"{linkage}NOINLINE {head.replace('$', f'@f{number}')} {{ {body} }}")
        kept = range(self.random.randint(4, 14))
        calls = [f"{'c +=' if returns else ''} {target}(c, {listed('d + $, ', range(count - 2), '')}{cast}b);"
                 for target in (f"@table[{self.index(size)}]", f"@f{size - 1}", f"@f{self.random.randrange(size)}")]
        return "\n".join([*lines, self.entry(f"""if (!@table[0]) {{ {listed('@table[$] = @f$;', range(size), ' ')} }}
word {listed('k$ = hide(a + $)', kept)}; double real = (unsigned)c * 0.5;
{' '.join(self.random.sample(calls, 3))}
return c + (word)real + {listed('k$ * (c | $)', kept, ' + ')};""")])

    def hidden_conventions(self):
        """Calls that the ABI treats apart: for thread-local variables, and with a count of vector arguments."""
        kept = range(self.random.randint(4, 12))
        return f"""{self.either('', 'static ')}__thread word @local = 5;
{self.either('', 'static ')}NOINLINE word @sum(word count, ...) {{
if (count & 1) return count;
va_list rest; va_start(rest, count); count += va_arg(rest, double); count += va_arg(rest, word); va_end(rest);
return count; }}
static word (*volatile @pointer)(word, ...) = @sum;
""" + self.entry(f"""word {listed('k$ = hide(a + $)', kept)};
if ({self.condition()}) d += @local; else @local = may_escape ? c : 5;
c += {listed('k$ * (d | $)', kept, ' + ')};
return {self.either('@sum', '@pointer')}({self.index(4)}, (unsigned)c * 0.5, d){self.either('', ' + c')};""")

    def kinds(self):
        kinds = [self.control_flow] * 4 + [self.handlers, self.convention] * 2
        kinds += [self.label_table, self.threaded_code, self.hidden_conventions]
        if self.build.is_cxx:
            kinds.append(self.classes)
        elif self.build.compiler == GCC:
            kinds.append(self.nested_functions)
        return kinds

    def make(self, kind):
        name = f"p{len(self.callees)}"
        source = kind().replace("@(", f"{name}(").replace("@", f"{name}_")
        self.callees.append(name)
        return f"// {kind.__name__}\n{source}\n"
