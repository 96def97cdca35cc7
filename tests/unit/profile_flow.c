// The circulation solver, on graphs whose answer is known and on random ones.
#include "common/base/numbers.h"
#include "worker/counts/flow.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_conserved(const arc_vector *arcs, uint32_t node_count, struct arena *arena) {
  uint64_t *balances = arena_new_array(arena, uint64_t, node_count);
  vector_each (arc, arcs) {
    balances[arc->from] -= arc->flow;
    balances[arc->to] += arc->flow;
  }
  for (uint32_t i = 0; i < node_count; i++)
    assert_int_equal(balances[i], 0);
}

static void add_arc(arc_vector *arcs, struct arena *arena, uint32_t from, uint32_t to,
                    uint32_t weight, uint64_t target) {
  vector_push(arena, arcs, (struct arc){from, to, weight, target, 0});
}

static void missing_flow_takes_the_way_least_seen(void **state) {
  (void)state;
  struct arena arena = {0};
  arc_vector arcs = {0};
  add_arc(&arcs, &arena, 0, 1, 100, 1000);
  add_arc(&arcs, &arena, 1, 0, 100, 300);
  add_arc(&arcs, &arena, 1, 0, 9, 0);
  add_arc(&arcs, &arena, 1, 0, 2, 0);
  find_circulation(&arcs, 2, &arena);
  const uint64_t expected[] = {1000, 300, 0, 700};
  for (size_t i = 0; i < COUNT_OF(expected); i++)
    assert_int_equal(arcs.items[i].flow, expected[i]);
  arena_release(&arena);
}

static void a_loop_is_entered_and_left(void **state) {
  (void)state;
  struct arena arena = {0};
  arc_vector arcs = {0};
  add_arc(&arcs, &arena, 0, 1, 1, 0);
  add_arc(&arcs, &arena, 1, 2, 1, 1600);
  add_arc(&arcs, &arena, 2, 1, 0, 0);
  add_arc(&arcs, &arena, 2, 0, 1, 0);
  find_circulation(&arcs, 3, &arena);
  assert_int_equal(arcs.items[0].flow, 0);
  join_islands(&arcs, 3, 0, &arena);
  assert_int_equal(arcs.items[0].flow, 100);
  assert_conserved(&arcs, 3, &arena);
  arena_release(&arena);
}

static uint32_t random_below(uint64_t *seed, uint32_t limit) {
  return (uint32_t)(next_random(seed) % limit);
}

// A ring, so that all is connected, with short forward and backward branches as code has.
static arc_vector random_graph(uint32_t node_count, uint64_t *seed, struct arena *arena) {
  arc_vector arcs = {0};
  for (uint32_t i = 0; i < node_count; i++) {
    uint64_t target = next_random(seed) % 3 ? 0 : next_random(seed) % 100000;
    add_arc(&arcs, arena, i, (i + 1) % node_count, random_below(seed, 50) + (target ? 100 : 1),
            target);
    uint32_t to = (uint32_t)((i + 2 * node_count + next_random(seed) % 12 - 4) % node_count);
    add_arc(&arcs, arena, i, to, random_below(seed, 5), 0);
  }
  return arcs;
}

static void measured_arcs_get_conserved_flow(void **state) {
  (void)state;
  for (uint64_t round = 0; round <= 300; round++) {
    struct arena arena = {0};
    uint64_t seed = round;
    uint32_t node_count = round < 300 ? 2 + random_below(&seed, 60) : 20000;
    arc_vector arcs = random_graph(node_count, &seed, &arena);
    find_circulation(&arcs, node_count, &arena);
    join_islands(&arcs, node_count, 0, &arena);
    assert_conserved(&arcs, node_count, &arena);
    vector_each (arc, &arcs)
      assert_true(!arc->target || arc->flow);
    arena_release(&arena);
  }
}

static void measures_that_agree_are_kept(void **state) {
  (void)state;
  struct arena arena = {0};
  uint64_t seed = 1;
  arc_vector arcs = random_graph(200, &seed, &arena);
  find_circulation(&arcs, 200, &arena);
  vector_each (arc, &arcs)
    arc->target = arc->flow;
  find_circulation(&arcs, 200, &arena);
  vector_each (arc, &arcs)
    assert_int_equal(arc->flow, arc->target);
  arena_release(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(missing_flow_takes_the_way_least_seen),
      cmocka_unit_test(a_loop_is_entered_and_left),
      cmocka_unit_test(measured_arcs_get_conserved_flow),
      cmocka_unit_test(measures_that_agree_are_kept),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
