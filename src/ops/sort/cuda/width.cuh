/* The parts of the sort's kernels that depend on the width of a word. */
#include "ops/sort/order.inc"

#include "ops/sort/gpu/tile.inc"

#include "ops/sort/gpu/store.inc"

#include "ops/sort/gpu/merge.inc"
#include "ops/sort/gpu/network.inc"
#include "ops/sort/gpu/odd_even.inc"
#include "ops/sort/gpu/ranks.inc"
