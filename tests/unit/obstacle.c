// The remedy that a machine's refusal to mount calls for.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>

#include "coordinator/trial/obstacle.h"

static void expect_remedy(struct obstacle obstacle, const char *words) {
  assert_non_null(strstr(obstacle_remedy(&obstacle), words));
}

static void each_obstacle_has_its_own_remedy(void **state) {
  (void)state;
  expect_remedy((struct obstacle){REFUSED_NAMESPACE, .cause = ENOSPC}, "max_user_namespaces");
  expect_remedy((struct obstacle){REFUSED_NAMESPACE, EPERM, .forbids_user_namespaces = true},
                "unprivileged_userns_clone");
  expect_remedy((struct obstacle){REFUSED_RIGHTS, EPERM, .apparmor_restricts = true},
                "bfarm.apparmor");
  expect_remedy((struct obstacle){REFUSED_MOUNT, .cause = EINVAL}, "chroot");
}

static void a_filter_on_ubuntu_is_not_blamed_on_apparmor(void **state) {
  (void)state;
  struct obstacle obstacle = {REFUSED_NAMESPACE, EPERM, .is_in_service = true,
                              .has_call_filter = true, .apparmor_restricts = true};
  expect_remedy(obstacle, "give the systemd unit `RestrictNamespaces");
  obstacle.is_in_container = true;
  expect_remedy(obstacle, "--cap-add SYS_ADMIN");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_obstacle_has_its_own_remedy),
      cmocka_unit_test(a_filter_on_ubuntu_is_not_blamed_on_apparmor),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
