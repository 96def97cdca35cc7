#include "coordinator/trial/obstacle.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "coordinator/files/folder.h"

enum {
  SETTING_SIZE_LIMIT = 64,
};

static bool setting_is(const char *path, const char *value) {
  struct arena arena = {0};
  struct bytes text;
  struct error ignored;
  bool is = file_read(&arena, path, SETTING_SIZE_LIMIT, &text, &ignored) &&
            !strcmp((const char *)text.data, value);
  arena_release(&arena);
  return is;
}

struct obstacle obstacle_find(enum refused_step step, int cause) {
  return (struct obstacle){
      step,
      cause,
      .is_in_container = !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
                         getenv("KUBERNETES_SERVICE_HOST"),
      .is_in_service = getenv("INVOCATION_ID"),
      .has_call_filter = prctl(PR_GET_SECCOMP) > 0,
      .apparmor_restricts =
          setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"),
      .lacks_user_namespaces = setting_is("/proc/sys/user/max_user_namespaces", "0\n"),
      .forbids_user_namespaces = setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"),
  };
}

#define CONTAINER_REMEDY                                                                           \
  "start the container with `--cap-add SYS_ADMIN --security-opt apparmor=unconfined`"
#define SERVICE_REMEDY                                                                             \
  "give the systemd unit `RestrictNamespaces=user mnt`, and `@mount` in any SystemCallFilter"

// A container shows its host's settings, but they are not what refuses there.
const char *obstacle_remedy(const struct obstacle *obstacle) {
  bool lacks_namespace = obstacle->step == REFUSED_NAMESPACE;
  if (obstacle->is_in_container)
    return CONTAINER_REMEDY;
  if (lacks_namespace && (obstacle->lacks_user_namespaces || obstacle->cause == ENOSPC))
    return "allow user namespaces with `sysctl user.max_user_namespaces=15000`";
  if (lacks_namespace && obstacle->forbids_user_namespaces)
    return "allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`";
  if (obstacle->apparmor_restricts && (!lacks_namespace || obstacle->cause == EACCES))
    return "AppArmor denies bfarm the use of user namespaces, so copy its profile bfarm.apparmor "
           "to /etc/apparmor.d/bfarm, and run `apparmor_parser -r /etc/apparmor.d/bfarm`";
  if (obstacle->has_call_filter && obstacle->is_in_service)
    return SERVICE_REMEDY;
  if (obstacle->has_call_filter)
    return "a seccomp filter is in the way, so under Docker " CONTAINER_REMEDY
           ", and under systemd " SERVICE_REMEDY;
  return "run bfarm outside any chroot, as root with CAP_SYS_ADMIN or as a user who may make user "
         "namespaces";
}
