"""routes.py SEED ROUTES HOPS: prints a C program that reads its own code by random routes.

A route takes a function's address through up to HOPS hops, such as a call or a copy of a structure,
and then reads the code there. That function is named `kept_` and the hops. Beside it travels one
that is only called, named `moved_` where nothing excuses its being kept. See common.bash.
"""
import random
import sys

PRELUDE = """\
#include "subjects.h"
#include <stdarg.h>
#include <stdlib.h>
#define HELPER static __attribute__((noinline))
#ifdef __x86_64__
#define TRAP "int3"
#else
#define TRAP "brk 0"
#endif
#define LENGTHEN if (total == -2) __asm__ volatile(".rept 1100\\n" TRAP "\\n.endr");
unsigned long total;
char buffer[16];
HELPER void count(void) { total++; }
HELPER void count_twice(void) { count(); total *= 3; count(); total ^= 5; }
"""
MOST_WORDS = 8
MOST_ARGUMENTS = 10


class Route:
    """What it carries is `value`: the address itself, or an lvalue of a structure that holds it."""

    def __init__(self, number, chance):
        self.index, self.chance = number, chance
        self.names = 0
        self.hops = []
        self.declarations, self.functions = [], []
        self.entries = []
        self.head, self.body = None, []
        self.value, self.is_record = "(void *)SUBJECT", False
        self.is_narrow = True
        fields = ["void *target", "long (*other)(long)", *(f"long n{i}" for i in range(MOST_WORDS))]
        fields = fields[:chance.randint(2, MOST_WORDS)]
        chance.shuffle(fields)
        self.record = f"struct record_{number}"
        self.declarations.append(f"{self.record} {{ {'; '.join(fields)}; }};")
        self.start_entry()

    def name(self):
        self.names += 1
        return f"v{self.index}_{self.names}"

    def start(self, head):
        if self.head:
            self.functions.append(f"{self.head} {{\n  " + "\n  ".join(self.body) + "\n}")
        self.head, self.body = head, []
        self.declarations.append(f"{head};")

    def start_entry(self):
        self.entries.append(self.name())
        self.start(f"APART void {self.entries[-1]}(void)")

    def preamble(self, may_be_long):
        kind = self.chance.choice(["", "", "", "Checked", "Long" if may_be_long else ""])
        self.hops[-1] += kind
        return {"": "", "Checked": 'if (total == -1) puts("odd");', "Long": "LENGTHEN"}[kind]

    def define(self, attributes, result, parameters, body):
        name = self.name()
        self.functions.append(f"{attributes} {result} {name}({parameters}) {{ {body} }}")
        return name

    def helper(self, result, parameters, body):
        """A compiler may move a constant address into a callee, and only a short one gives that back."""
        is_apart = self.chance.random() < 0.5
        return self.define("APART" if is_apart else "HELPER", result, parameters, f"{self.preamble(is_apart)} {body}")

    def local(self, kind, initial=None):
        name = self.name()
        self.body.append(f"{kind} {name}{f' = {initial}' if initial else ''};")
        return name

    def carry(self, value, is_record):
        self.value, self.is_record = value, is_record

    def kind(self):
        return self.record if self.is_record else "void *"

    def filled(self, target):
        return f"({self.record}){{.target = {target}, .other = OTHER}}"

    def go_down(self, kind, argument):
        """The route goes on in a callee, as its parameter `given`."""
        name, place = self.name(), self.chance.choice([0, 0, 1, 2, self.chance.randrange(MOST_ARGUMENTS)])
        self.body.append(f"{name}({''.join(f'total + {i}, ' for i in range(place))}{argument});")
        if self.chance.random() < 0.5:
            self.body.append("total++;")
        self.start(f"HELPER void {name}({''.join(f'long a{i}, ' for i in range(place))}{kind} given)")
        self.body += [f"total ^= a{i};" for i in range(place)]
        self.hops[-1] += str(place)
        self.body.append(self.preamble(True))

    # Hops for either kind of value.

    def pause(self):
        self.value = self.value if self.is_record else self.local("void *", self.value)
        self.body.append(self.chance.choice(["count();", "count_twice();", "total += getpid() < 0;"]))

    def echo(self):
        same = self.helper(self.kind(), f"{self.kind()} given", "total++; return given;")
        self.value = self.local(self.kind(), f"{same}({self.value})")

    def put(self):
        put = self.helper("void", f"{self.kind()} *to, {self.kind()} given", "*to = given;")
        result = self.local(self.kind())
        self.body.append(f"{put}(&{result}, {self.value});")
        self.value = result

    def down(self):
        self.go_down(self.kind(), self.value)
        self.value = "given"

    def callback(self):
        name = self.name()
        apply = self.helper("void", f"void (*action)({self.kind()}), {self.kind()} given", "action(given); total++;")
        self.body.append(f"{apply}({name}, {self.value});")
        self.start(f"HELPER void {name}({self.kind()} given)")
        self.value = "given"

    def varargs(self):
        pick = self.helper(self.kind(), "int count, ...", f"va_list list; va_start(list, count); "
                           f"{self.kind()} given = va_arg(list, {self.kind()}); va_end(list); return given;")
        self.value, self.is_narrow = self.local(self.kind(), f"{pick}(1, {self.value})"), False

    def nest(self):
        outer, inner = f"struct {self.name()}", self.local(self.kind(), self.value)
        self.declarations.append(f"{outer} {{ long tag; {self.kind()} *inner; }};")
        self.go_down(f"{outer} *", f"&({outer}){{1, &{inner}}}")
        self.value = "(*given->inner)"

    def array(self):
        """The address is one of several, all of which are read."""
        array, count = self.name(), self.chance.randint(2, 6)
        others = [f"kept_{self.name()}_beside" for _ in range(count - 1)]
        self.declarations += [f"LEAF({other})" for other in others]
        elements = [self.value, *(self.filled(other) if self.is_record else other for other in others)]
        self.chance.shuffle(elements)
        self.body.append(f"{self.kind()} {array}[] = {{{', '.join(elements)}}};")
        if self.chance.random() < 0.5:
            self.go_down(f"{self.kind()} *", array)
            array = "given"
        if self.chance.random() < 0.5:
            self.value = f"{array}[total % {count}]"
        else:
            self.body.append(f"for (int n = 0; n < {count} - (total == -1); n++)")
            self.value = f"{array}[n]"
        self.is_narrow = False
        self.chance.choice([self.down, self.lend] if self.is_record else [self.down])()

    def variable(self):
        name, storage = self.name(), self.chance.choice(["", "static", "__thread"])
        self.declarations.append(f"{storage} {self.kind()} {name};")
        self.body.append(f"{name} = {self.value};")
        self.start_entry()
        self.value, self.is_narrow = name, False
        self.hops[-1] += storage.strip("_")
        access = self.chance.choice(["", "Returned", "Fetched"])
        self.hops[-1] += access
        if access == "Returned":
            getter = self.define("APART", self.kind(), "void", f"return {name};")
            self.value = self.local(self.kind(), f"{getter}()")
        elif access == "Fetched":
            getter = self.define("APART", "void", f"{self.kind()} *to", f"*to = {name};")
            self.value = self.local(self.kind())
            self.body.append(f"{getter}(&{self.value});")

    # Hops for the address.

    def choose(self):
        self.value = self.local("void *", f"total != -1 ? {self.value} : buffer")

    def number(self):
        same = self.helper("uintptr_t", "uintptr_t given", "total++; return given + 1;")
        self.value = self.local("void *", f"(void *)({same}((uintptr_t){self.value}) - 1)")

    def fill(self):
        self.carry(self.local(self.record, self.filled(self.value)), True)
        self.is_narrow = False

    def construct(self):
        construct = self.helper("void", f"{self.record} *to, void *given", f"*to = {self.filled('given')};")
        result = self.local(self.record)
        self.body.append(f"{construct}(&{result}, {self.value});")
        self.carry(result, True)

    def make(self):
        make = self.helper(self.record, "void *given", f"return {self.filled('given')};")
        self.carry(self.local(self.record, f"{make}({self.value})"), True)

    def allocate(self):
        body = f"{self.record} *new = malloc(sizeof *new); *new = {self.filled('given')}; return new;"
        allocate = self.helper(f"{self.record} *", "void *given", body)
        self.carry(f"(*{self.local(f'{self.record} *', f'{allocate}({self.value})')})", True)

    # Hops for the structure.

    def lend(self):
        self.go_down(f"{self.record} *", f"&{self.value}")
        self.value = "(*given)"

    def copy(self):
        body = self.chance.choice(["*to = *from;", "memcpy(to, from, sizeof *to);"])
        copy = self.helper("void", f"{self.record} *to, {self.record} *from", body)
        result = self.local(self.record)
        self.body.append(f"{copy}(&{result}, &{self.value});")
        self.value = result

    def clone(self):
        clone = self.helper(self.record, f"{self.record} *from", "return *from;")
        self.value = self.local(self.record, f"{clone}(&{self.value})")

    def publish(self):
        name = self.name()
        self.declarations.append(f"{self.record} *{name};")
        self.body.append(f"{name} = malloc(sizeof *{name}); *{name} = {self.value};")
        self.start_entry()
        self.value, self.is_narrow = f"(*{name})", False

    def get(self):
        get = self.helper("void *", f"{self.record} *from", "return from->target;")
        self.carry(self.local("void *", f"{get}(&{self.value})"), False)

    def take(self):
        self.body.append(f"total += {self.value}.other(7);")
        self.carry(f"{self.value}.target", False)

    def hop(self):
        hops = [self.pause, self.echo, self.put, self.down, self.callback, self.varargs,
                self.nest, self.array]
        hops += ([self.lend, self.copy, self.clone, self.get, self.take] if self.is_record else
                 [self.choose, self.number, self.fill, self.construct, self.make, self.allocate])
        if len(self.entries) == 1:
            hops += [self.variable, self.publish] if self.is_record else [self.variable]
        hop = self.chance.choice(hops)
        self.hops.append(hop.__name__)
        hop()

    def finish(self):
        code = f"((unsigned char *){self.value}{'.target' if self.is_record else ''})"
        self.body.append(self.chance.choice([
            f"total += {code}[1];",
            f"for (int i = 0; i < 16; i++) total = total * 31 + {code}[i];",
            f"total += fwrite({code}, 1, 8, stdout);",
            f"memcpy(buffer, {code}, 5);",
            f"total += !memcmp(buffer, {code}, total & 7);",
        ]))
        self.start(f"void {self.name()}(void)")
        subject = "_".join(["kept", str(self.index), *self.hops])
        # A neighbour in a variable, a constant or an array may be taken for another entry of the same table.
        other = f"{'moved' if self.is_narrow else 'either'}_{self.index}"
        lines = [f"LEAF({subject})", f"LEAF({other})", *self.declarations, *self.functions]
        return "\n".join(lines).replace("SUBJECT", subject).replace("OTHER", other)


def main():
    seed, count, most_hops = map(int, sys.argv[1:])
    chance = random.Random(seed)
    routes = [Route(number, chance) for number in range(count)]
    print(PRELUDE)
    for route in routes:
        for _ in range(chance.randint(1, most_hops)):
            route.hop()
        print(route.finish())
    calls = "".join(f"  {entry}();\n" for route in routes for entry in route.entries)
    print(f'int main(void) {{\n{calls}  printf("%lu\\n", total);\n}}')


main()
