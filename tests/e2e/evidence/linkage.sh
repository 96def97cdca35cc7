#!/bin/bash
# Evidence is found however the linker spells its stubs, and however the compiler forms addresses and calls.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need x86_64-linux-gnu-gcc clang-19 mold ld.lld aarch64-linux-gnu-gcc qemu-aarch64

ARCH=x86_64
build "$HERE/reads.c" gcc -O2 -fuse-ld=mold
build "$HERE/reads.c" gcc -O2 -fuse-ld=lld -Wl,-z,retpolineplt
build "$HERE/reads.c" gcc -O2 -fno-plt -mindirect-branch=thunk
build "$HERE/reads.c" gcc -O2 -mcmodel=large -fno-pie -no-pie
build "$HERE/reads.c" clang-19 -Os -fno-pie -no-pie
build "$HERE/offsets.c" clang-19 -O2 -fno-plt -mlvi-cfi
build "$HERE/objects.c" gcc -O2 -mfunction-return=thunk
build "$HERE/objects.c" gcc -O2 -mcmodel=large
build "$HERE/detours.c" clang-19 -O2 -mcmodel=large
build "$HERE/offsets.c" gcc -O2 -mcmodel=large
build "$HERE/sites.c" gcc -O2 -mcmodel=medium
check_modes

# Not every processor runs AVX, so only the fates are checked.
mkdir vectors && cd vectors
cat >stub.c <<'C'
#include "subjects.h"
LEAF(kept_read)
struct stub { long a, b, c; void *function; char name[40]; };
APART void show(struct stub *stub) { printf("%s %x\n", stub->name, *(unsigned char *)stub->function); }
int main(void) { show(&(struct stub){1, 2, 3, kept_read, "w"}); }
C
build stub.c gcc -O3 -march=x86-64-v3 -mtune=znver3 -fno-pie -no-pie
cat >pair.c <<'C'
#include "subjects.h"
LEAF(kept_saved)
LEAF(other)
struct hook { void *target, *replacement; unsigned char saved[32]; };
APART void save(struct hook *hook) { memcpy(hook->saved, hook->target, 4); }
int main(void) { struct hook hook = {kept_saved, other}; save(&hook); return hook.saved[0]; }
C
build pair.c gcc -O2 -mavx2
rewrite in shuffle shuffle
expect_fates shuffle

mkdir ../aarch64 && cd ../aarch64
ARCH=aarch64
# glibc does not sign the slots that these stubs authenticate, so they need a processor that ignores that.
export QEMU_CPU=cortex-a57
build "$HERE/writes.c" gcc -O2 -Wl,-z,pac-plt
build "$HERE/detours.c" gcc -O2 -mcmodel=large -fno-pie -no-pie
check_modes
