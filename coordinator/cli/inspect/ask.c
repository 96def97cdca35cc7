#include "coordinator/cli/inspect/inspection.h"

static void pack_request(void *context, size_t first, size_t count, struct buffer *out) {
  const struct exchange *exchange = context;
  (void)first;
  (void)count;
  record_pack(exchange->request_type, exchange->request, out);
}

static bool unpack_reply(void *context, size_t first, size_t count, struct bytes packed,
                         struct error *error) {
  const struct exchange *exchange = context;
  (void)first;
  (void)count;
  return record_unpack(exchange->reply_type, packed, exchange->arena, exchange->reply, error);
}

bool ask_worker(struct inspection *inspection, enum task_kind kind, struct exchange exchange) {
  const struct work work = {kind, 1, &exchange, NULL, pack_request, unpack_reply, NULL};
  uint64_t retries = 0;
  return pool_run(inspection->workers, &work, &retries, &inspection->error);
}
