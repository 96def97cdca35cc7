#include "coordinator/service/errand.h"

static void *run_errand(void *context) {
  struct errand *errand = context;
  errand->run(errand->context);
  errand->ended = true;
  uv_async_send(errand->wake);
  return NULL;
}

bool errand_start(struct errand *errand, struct error *error) {
  int status = pthread_create(&errand->thread, NULL, run_errand, errand);
  errand->has_thread = !status;
  return !status || fail(error, "cannot start a thread: %s", uv_strerror(-status));
}

bool errand_has_ended(struct errand *errand) {
  if (!errand->ended)
    return false;
  if (errand->has_thread)
    pthread_join(errand->thread, NULL);
  errand->has_thread = false;
  return true;
}
