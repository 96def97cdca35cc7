// Holds the sizes that `struct machine` gives for x86-64 instructions to Zydis.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>
#include <elf.h>

#include "common/elf/machine.h"

// All first two bytes and many third ones, before a SIB byte that has a base or has none.
static void gives_true_sizes_or_none(void **state) {
  (void)state;
  const struct machine *machine = machine_for(EM_X86_64);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  size_t known = 0;
  for (uint32_t start = 0; start < 1 << 16; start++)
    for (unsigned third = 0; third < 256; third += 9)
      for (uint8_t fill = 4; fill <= 5; fill++) {
        uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH] = {(uint8_t)(start >> 8), (uint8_t)start,
                                                      (uint8_t)third, fill, fill};
        uint8_t size = machine->plain_size((struct bytes){code, sizeof code});
        ZydisDecodedInstruction expected;
        if (!size || ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, sizeof code,
                                                               &expected)))
          continue;
        assert_int_equal(size, expected.length);
        assert_int_equal(machine->plain_size((struct bytes){code, size - 1U}), 0);
        known++;
      }
  assert_true(known > 100000);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(gives_true_sizes_or_none)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
