/* Keys as words that compare as the keys should. The includer defines SY_PORTABLE, WORD_BITS and
 * the types word and uword. For vectors it also defines their types and the two ways to choose. */

#ifndef SY_WORDS_ARE_VECTORS
typedef word words;
typedef uword uwords;
#define SY_IF_ABOVE(a, b, then, otherwise) ((a) > (b) ? (then) : (otherwise))
#define SY_IF_EQUAL(a, b, then, otherwise) ((a) == (b) ? (then) : (otherwise))
#endif

/* The fold turns sign and magnitude into two's complement, the flip reverses the order or moves the
 * sign, and the turn takes the NaNs at the bottom round to the top. No bit is lost. */
SY_PORTABLE words sy_exact_word(const sy_order *order, words key) {
    words folded = key ^ (key >> (WORD_BITS - 1) & (word)order->fold);
    return (words)((uwords)(folded ^ (word)order->flip) - (uword)order->turn);
}

SY_PORTABLE words sy_key_of(const sy_order *order, words exact) {
    words folded = (words)((uwords)exact + (uword)order->turn) ^ (word)order->flip;
    return folded ^ (folded >> (WORD_BITS - 1) & (word)order->fold);
}

/* Gives one word to both zeros, and one to all NaNs. It stands for 0.0 or for NumPy's NaN, so only
 * rows with other such keys need their bits restored. */
SY_PORTABLE words sy_tied_word(const sy_order *order, words exact) {
    words number = SY_IF_EQUAL(exact, (word)order->minus_zero, (word)order->zero, exact);
    return SY_IF_ABOVE(exact, (word)order->last_number, (word)order->nan, number);
}
