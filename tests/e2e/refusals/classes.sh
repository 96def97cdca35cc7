#!/bin/bash
# Each class of image that must not be touched is refused, and its look-alikes are not.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

declare -A reasons
main='int main(void) { return 0; }'
# library NAME REASON SOURCE [FLAG...]: an empty reason means that it is innocent.
library() {
  compile "in/$1" -shared -fPIC -s "${@:4}" <<<"$3 $main"
  reasons[$1]=$2
}
# variant NAME REASON: a copy of a plain program, to be changed.
variant() {
  cp plain "in/$1"
  reasons[$1]=$2
}
overwrite() { printf '%b' "$3" | dd of="in/$1" bs=1 seek="$2" conv=notrunc status=none; }
section() { echo "__attribute__((section(\"$1\"), used)) static const int mark = 1;"; }
compile plain -g -Wl,--build-id=0x0123456789abcdef <<<"$main"

library go 'Go code' "$(section .gopclntab)"
library kernel 'a kernel' "$(section __ex_table)"
library stack-maps 'stack maps' "$(section .llvm_stackmaps)"
library ocaml 'OCaml' 'long caml_frametable[1];'
library v8 'V8' 'void _ZN2v82V810GetVersionEv(void) {}'
library mono-module 'Mono compiled' 'long mono_aot_file_info[1];'
library mono-runtime '' 'const char *module_symbol(void) { return "mono_aot_file_info"; }'
library julia 'Julia image' 'long jl_image_pointers[1];'
library old-julia 'Julia image' 'long jl_system_image_data[1];'
library julia-runtime '' 'const char *image_symbol(void) { return "jl_system_image_data"; }'
library android 'Android' 'long oatlastword[1];'
library jaotc 'jaotc' 'long metadata[1] asm("A.meta.got");'
library lucet 'Lucet' 'long lucet_function_manifest[1];'
library wasmer 'Wasmer' 'long WASMER_METADATA[1];'
library wolfssl 'FIPS' 'void wolfCrypt_FIPS_first(void) {}'
library dart 'Dart snapshot' 'long _kDartIsolateSnapshotInstructions[1];'
library vgpreload 'valgrind preloads it' 'void _vgnU_freeres(void) {}'
library haskell-module 'GHC' 'void stg_gc_noregs(void); void f(void) { stg_gc_noregs(); }'
library fips 'FIPS' 'const char *OSSL_provider_init(void) { return "module-mac"; }'
library provider '' 'void OSSL_provider_init(void) {}'
library v8-user '' 'void _ZN2v82V810GetVersionEv(void); void f(void) { _ZN2v82V810GetVersionEv(); }'

haskell='const char collector[] = "scavenge_stack: weird activation record found on stack";'
ocaml='const char runtime[] = "a call to caml_shutdown has no corresponding call to caml_startup";'
library haskell 'GHC' "$haskell asm(\".text; .fill 65536\");"
library static-ocaml 'OCaml' "$ocaml char heap[4096] = {1};"
library bytecode '' "$ocaml char heap[4096] = {1}; const char error[] = \"unknown C primitive\";"
library mentions '' "$haskell $ocaml const char names[] = \".gopclntab caml_frametable UPX! module-mac\";"

reader='const char link_section[] = "\16.gnu_debuglink";'
compile in/pascal-lines -g <<<"$(section .fpcdata) $reader $main"
compile in/pascal-debug -g <<<"$(section .fpcdata) $main"
reasons+=([pascal-lines]='Free Pascal' [pascal-debug]="")
library pascal-stripped '' "$(section .fpcdata) $reader"

for address in 58000000 400000; do
  compile "in/tool-$address" -no-pie -Wl,-Ttext-segment=0x$address <<<"const char name[] = \"VALGRIND_LAUNCHER\"; $main"
done
reasons+=([tool-58000000]=valgrind [tool-400000]="")

heap='long personality(long), sbrk(long); long grow(void) { return sbrk(4096); }'
fixer='long fix_addresses(void) { return personality(0x40000); }'
compile in/own-heap -no-pie <<<"$heap $fixer $main"
compile in/any-heap -no-pie <<<"$heap $main"
compile in/debugger -fPIE -pie <<<"$heap $fixer $main"
reasons+=([own-heap]='heap may have to follow its data' [any-heap]="" [debugger]="")

library libsoftokn3.so 'against libsoftokn3.chk' ''
library libcrypto.so.3 'against .libcrypto.so.3.hmac' ''
library libsoftokn.so '' ''
touch in/libsoftokn3.chk in/.libcrypto.so.3.hmac

variant payload '7 bytes of payload' && printf archive >>in/payload
variant padded '' && truncate -s +512 in/padded
{ printf 'PK\5\6' && head -c 16 /dev/zero && printf '\4\0note'; } >empty.zip
{ cat empty.zip && echo more; } >no.zip
variant zip 'zip archive, by its section .app' && tool objcopy --add-section .app=empty.zip in/zip
variant pyinstaller 'PyInstaller' && tool objcopy --add-section pydata=no.zip in/pyinstaller
variant resource '' && tool objcopy --add-section .app=no.zip in/resource
variant riscv 'machine 243' && overwrite riscv 18 '\xf3\x00'
variant 32-bit '32-bit' && overwrite 32-bit 4 '\x01'
compile in/firmware -nostdlib -static -Wl,-Ttext-segment=0xffffffff80000000 <<<'void _start(void) {}'
reasons[firmware]='kernel or firmware'
variant debug 'debug' && tool objcopy --only-keep-debug plain in/debug
variant sstripped 'no section headers'
variant packed 'UPX' && overwrite packed 1000 'UPX!'
# In a library, UPX leaves unused program headers that lead out of the file.
variant packed-library 'UPX' && printf 'UPX!' >>in/packed-library
overwrite packed-library 64 '\0\0\0\0\0\0\0\0\xff\xff\xff'
for name in sstripped packed packed-library; do
  overwrite $name 40 '\0\0\0\0\0\0\0\0' && overwrite $name 60 '\0\0\0\0'
done
mkdir first && cp plain first/ && rewrite first once shuffle
variant output 'submit the original, whose build-id is 0123456789abcdef' && cp once/plain in/output

compile in/module.ko -c <<<"$main"
reasons[module.ko]='kernel module'

rewrite in out shuffle 0 'images: [".", "module.ko"]'
for name in "${!reasons[@]}"; do
  report out ".images[] | select(.path == \"$name\") | .status + \": \" + .reason" >"$name.verdict"
  if [ -n "${reasons[$name]}" ]; then
    expect_text "$name.verdict" 'refused: '
    expect_text "$name.verdict" "${reasons[$name]}"
    [ ! -e "out/$name" ] || fail "$name was refused, but written"
  else
    expect_text "$name.verdict" 'rewritten'
  fi
done
