/* Preprocessor lists, of 1 to 16 items. Nothing here is for programs to use. */
#ifndef SYSTOLE_DETAIL_LISTS_H
#define SYSTOLE_DETAIL_LISTS_H

#define SY_TEXT_OF(...) #__VA_ARGS__
#define SY_OPENED(...) __VA_ARGS__
#define SY_JOIN(a, b) SY_JOIN_(a, b)
#define SY_JOIN_(a, b) a##b

#define SY_17TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) q
#define SY_COUNT(...) SY_17TH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define SY_RANK_AFTER(...) SY_17TH(__VA_ARGS__, 7, 7, 7, 7, 7, 7, 7, 7, 7, 6, 5, 4, 3, 2, 1, 0, 0)

/* m(0, first) m(1, second) and so on. */
#define SY_EACH(m, ...) SY_JOIN(SY_EACH_, SY_COUNT(__VA_ARGS__))(m, 0, __VA_ARGS__)
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SY_EACH_1(m, k, item) m(k, item)
#define SY_EACH_2(m, k, item, ...) m(k, item) SY_EACH_1(m, k + 1, __VA_ARGS__)
#define SY_EACH_3(m, k, item, ...) m(k, item) SY_EACH_2(m, k + 1, __VA_ARGS__)
#define SY_EACH_4(m, k, item, ...) m(k, item) SY_EACH_3(m, k + 1, __VA_ARGS__)
#define SY_EACH_5(m, k, item, ...) m(k, item) SY_EACH_4(m, k + 1, __VA_ARGS__)
#define SY_EACH_6(m, k, item, ...) m(k, item) SY_EACH_5(m, k + 1, __VA_ARGS__)
#define SY_EACH_7(m, k, item, ...) m(k, item) SY_EACH_6(m, k + 1, __VA_ARGS__)
#define SY_EACH_8(m, k, item, ...) m(k, item) SY_EACH_7(m, k + 1, __VA_ARGS__)
#define SY_EACH_9(m, k, item, ...) m(k, item) SY_EACH_8(m, k + 1, __VA_ARGS__)
#define SY_EACH_10(m, k, item, ...) m(k, item) SY_EACH_9(m, k + 1, __VA_ARGS__)
#define SY_EACH_11(m, k, item, ...) m(k, item) SY_EACH_10(m, k + 1, __VA_ARGS__)
#define SY_EACH_12(m, k, item, ...) m(k, item) SY_EACH_11(m, k + 1, __VA_ARGS__)
#define SY_EACH_13(m, k, item, ...) m(k, item) SY_EACH_12(m, k + 1, __VA_ARGS__)
#define SY_EACH_14(m, k, item, ...) m(k, item) SY_EACH_13(m, k + 1, __VA_ARGS__)
#define SY_EACH_15(m, k, item, ...) m(k, item) SY_EACH_14(m, k + 1, __VA_ARGS__)
#define SY_EACH_16(m, k, item, ...) m(k, item) SY_EACH_15(m, k + 1, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
