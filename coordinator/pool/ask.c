// pool_ask(): work that is a single request.
#include "coordinator/pool/pool.h"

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

bool pool_ask(struct pool_client *client, enum task_kind kind, struct exchange exchange,
              uint64_t *retries, struct error *error) {
  const struct work work = {kind, 1, &exchange, NULL, pack_request, unpack_reply, NULL};
  return pool_run(client, &work, retries, error);
}
