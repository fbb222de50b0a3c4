/* Random matrices, and a check of their product that shares no code with the library. */
#ifndef CLI_PROBLEM_H
#define CLI_PROBLEM_H

#include <systole/systole.h>

/* Fills a matrix with floats in [-1, 1), or with signed integers of the given number of bits. */
void problem_randomise(sy_runtime *runtime, const sy_view *matrix, int bits, uint64_t seed);

/* Whether c is a b, by Freivalds's method: c x must equal a (b x) for random vectors x. Integers
 * must agree exactly, and floats within what rounding explains. */
bool problem_is_product(sy_runtime *runtime, const sy_view *a, const sy_view *b, const sy_view *c);

#endif
