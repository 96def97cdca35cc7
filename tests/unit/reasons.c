// Every reason has a code of its own, an explanation and a next step.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "common/model/reason.h"

#include <cmocka.h>

static void no_reason_lacks_its_row(void **state) {
  (void)state;
  for (enum reason_code code = REASON_NONE + 1; code < REASON_COUNT; code++) {
    const struct reason_info *info = &reason_infos[code];
    assert_int_equal(reason_named(info->name), code);
    assert_true(info->title && info->explanation && info->step);
  }
}

static void a_code_of_a_later_release_is_none(void **state) {
  (void)state;
  assert_int_equal(reason_named("not-yet-known"), REASON_NONE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(no_reason_lacks_its_row),
      cmocka_unit_test(a_code_of_a_later_release_is_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
