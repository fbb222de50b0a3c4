/* The slices' number formatter, against printf. */
#include "heat/decimal.h"
#include "support.h"

#include <math.h>

static void check(double value) {
    char found[HEAT_DECIMAL_ROOM + 1], expected[HEAT_DECIMAL_ROOM];
    *heat_write_decimal(found, value) = '\0';
    snprintf(expected, sizeof expected, "%.8g", value);
    REQUIRE(strcmp(found, expected) == 0, "%a gives %s, not %s", value, found, expected);
}

TEST(any_bits_and_ordinary_values) {
    for (int i = 0; i < 200000; i++) {
        uint64_t bits = random_bits();
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        check(value);
        check((double)random_in(-999999999, 999999999) / pow(10, (double)random_in(0, 14)));
        check((double)random_in(-999, 999) * pow(10, (double)random_in(-9, 9)));
    }
}

TEST(the_edges_of_each_decade) {
    for (int exponent = -324; exponent <= 309; exponent++) {
        const double edges[] = {1, 0.999999995, 0.99999999, 1.00000005};
        for (size_t i = 0; i < LENGTH(edges); i++) {
            double value = edges[i] * pow(10, exponent);
            check(-value);
            check(nextafter(value, 0));
            check(nextafter(value, INFINITY));
        }
    }
}

RUN_CASES(CASE(any_bits_and_ordinary_values), CASE(the_edges_of_each_decade))
