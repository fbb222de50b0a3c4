/* A value is scaled to eight digits by one multiplication, whose error is below 1e-7 of the last.
 * The rare one that is nearer than that to a tie is left to printf. */
#include "heat/decimal.h"

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    DIGITS = 8,
    MOST_EXPONENT = 300
};

static double powers[2 * MOST_EXPONENT + 1];
static char fours[10000][4];

static void make_tables(void) {
    for (int i = -MOST_EXPONENT; i <= MOST_EXPONENT; i++)
        powers[MOST_EXPONENT + i] = pow(10, i);
    for (int i = 0; i < 10000; i++)
        for (int place = 3, rest = i; place >= 0; place--, rest /= 10)
            fours[i][place] = (char)('0' + rest % 10);
}

/* Copies whole words, since the room allows it. */
static char *lay_out(char *text, uint32_t number, int exponent) {
    char digits[2 * DIGITS] = {0};
    memcpy(digits, fours[number / 10000], 4);
    memcpy(digits + 4, fours[number % 10000], 4);
    int count = DIGITS;
    while (digits[count - 1] == '0')
        count--;
    if (exponent < 0 && exponent >= -4) {
        memcpy(text, "0.000000", DIGITS); /* NOLINT(bugprone-not-null-terminated-result) */
        memcpy(text + 1 - exponent, digits, DIGITS);
        return text + 1 - exponent + count;
    }
    int whole = exponent >= 0 && exponent < DIGITS ? exponent + 1 : 1;
    memcpy(text, digits, DIGITS);
    text[whole] = '.';
    memcpy(text + whole + 1, digits + whole, DIGITS);
    text += count > whole ? count + 1 : whole;
    if (whole == exponent + 1)
        return text;
    int size = exponent < 0 ? -exponent : exponent, length = size < 100 ? 2 : 3;
    text[0] = 'e';
    text[1] = exponent < 0 ? '-' : '+';
    memcpy(text + 2, fours[size] + 4 - length, (size_t)length);
    return text + 2 + length;
}

char *heat_write_decimal(char *text, double value) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    char *digits = text + (signbit(value) != 0);
    double size = fabs(value);
    *text = '-';
    if (size == 0) {
        *digits = '0';
        return digits + 1;
    }
    if (size > 1e-280 && size < 1e280) {
        uint64_t bits = 0;
        memcpy(&bits, &size, sizeof bits);
        int exponent = ((int)(bits >> 52) - 1023) * 78913 >> 18; /* log10(2) is 78913 / 2^18 */
        exponent += size >= powers[MOST_EXPONENT + exponent + 1];
        double scaled = size * powers[MOST_EXPONENT + DIGITS - 1 - exponent] + 0.5;
        uint32_t number = (uint32_t)scaled;
        if (fabs(scaled - number - 0.5) < 0.5 - 1e-6 && number >= 10000000 && number <= 100000000)
            return number < 100000000 ? lay_out(digits, number, exponent)
                                      : lay_out(digits, number / 10, exponent + 1);
    }
    return text + snprintf(text, HEAT_DECIMAL_ROOM, "%.*g", DIGITS, value);
}
