# shellcheck shell=bash
# Plants faults of each kind in outputs for $ARCH, and sees the verifier catch every one.
# $BARRIERS is the compiler's name for those after returns and indirect jumps.
need "$ARCH-linux-gnu-g++"
compile_cxx in/program -fPIE -pie "-mharden-sls=$BARRIERS" <"$HERE/subject.cc"
run in/program >expected
# shellcheck source=tests/e2e/verify/plant.bash
. "$HERE/plant.bash"

for mode in shuffle instrument; do
  plant $mode none 0 || true
  expect_report out '.images[0] | .status == "rewritten" and .functions.skipped == 0'
done

dropped shuffle instruction 'instruction is not that'
dropped shuffle operand 'operand is at|control goes'
dropped shuffle callee 'control goes'
dropped shuffle condition 'control goes'
dropped shuffle missing-branch 'does not do what'
dropped shuffle missing-jump 'control goes'
dropped shuffle circle 'circle'
dropped shuffle table-address 'does not read the cloned table'
dropped shuffle table-entry 'control goes'
dropped shuffle missing-restore 'may see what a cloned table left|control goes'
dropped shuffle missing-barrier 'barrier after'
dropped shuffle guard 'guard does not test'
dropped shuffle unwind-row 'unwind state'
dropped shuffle landing-pad 'control goes|pad lies outside'
dropped shuffle pad-base 'names a base'
dropped shuffle site-encoding 'encodes its call sites'
dropped shuffle far-pad 'pad lies outside'
dropped shuffle action 'not handled as'
dropped shuffle type 'other actions or types'
dropped shuffle entry 'control goes'
dropped instrument counter-address 'no counter'
dropped instrument missing-pop 'unwind state|stack pointer'

failed beside-patch 'no patch lists it'
failed patch-outside-code 'lies outside code'
failed pointer 'relocation of .* may end differently'
failed .rodata 'no patch lists it'
failed .data 'no patch lists it'
failed .dynsym 'dynamic symbol'
failed .gnu.hash 'has no more entries'
failed .dynamic 'dynamic section'
failed old-unwind-row 'unwind record of the old code'
failed .eh_frame_hdr 'does not lead to the records'
