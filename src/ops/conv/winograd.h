/* Winograd's F(4, 3) and F(2, 5) along one axis, for every device. Both have the points 0, +-a, +-b
 * and infinity, with a = 5/8 and b = 3/2; all the constants that those give are exact in f32.
 *
 * The includer defines sy_lanes (a float, or a vector of them), SY_PORTABLE to begin a function,
 * SY_MAD(constant, x, y) for constant * x + y, and SY_LARGER(x, y). */
#ifndef SY_OPS_CONV_WINOGRAD_H
#define SY_OPS_CONV_WINOGRAD_H

#define SY_A 0.625F
#define SY_B 1.5F
#define SY_AA (SY_A * SY_A)
#define SY_BB (SY_B * SY_B)

/* Each point's Lagrange denominator. */
#define SY_DENOMINATOR(point)                                                                      \
    ((point) == 0  ? SY_AA * SY_BB                                                                 \
     : (point) < 3 ? 2 * SY_AA * (SY_AA - SY_BB)                                                   \
     : (point) < 5 ? 2 * SY_BB * (SY_BB - SY_AA)                                                   \
                   : 1)

/* The filter's polynomial at each point, perhaps over that point's denominator. */
SY_PORTABLE void sy_evaluate_filter(const sy_lanes *g, int window, int divides, sy_lanes u[6]) {
    sy_lanes even_a = SY_MAD(SY_AA, window == 3 ? g[2] : SY_MAD(SY_AA, g[4], g[2]), g[0]);
    sy_lanes even_b = SY_MAD(SY_BB, window == 3 ? g[2] : SY_MAD(SY_BB, g[4], g[2]), g[0]);
    sy_lanes odd_a = window == 3 ? g[1] : SY_MAD(SY_AA, g[3], g[1]);
    sy_lanes odd_b = window == 3 ? g[1] : SY_MAD(SY_BB, g[3], g[1]);
    u[0] = g[0] / (divides ? SY_DENOMINATOR(0) : 1);
    u[1] = SY_MAD(SY_A, odd_a, even_a) / (divides ? SY_DENOMINATOR(1) : 1);
    u[2] = SY_MAD(-SY_A, odd_a, even_a) / (divides ? SY_DENOMINATOR(2) : 1);
    u[3] = SY_MAD(SY_B, odd_b, even_b) / (divides ? SY_DENOMINATOR(3) : 1);
    u[4] = SY_MAD(-SY_B, odd_b, even_b) / (divides ? SY_DENOMINATOR(4) : 1);
    u[5] = window == 3 ? g[2] : g[4];
}

/* G g G^T, for taps by rows. */
SY_PORTABLE void sy_transform_filter(const sy_lanes *taps, int window, sy_lanes points[6][6]) {
    sy_lanes columns[SY_WIDEST_TAPS][6], line[SY_WIDEST_TAPS];
    for (int s = 0; s < window; s++) {
        for (int r = 0; r < window; r++)
            line[r] = taps[r * window + s];
        sy_evaluate_filter(line, window, 1, columns[s]);
    }
    for (int i = 0; i < 6; i++) {
        for (int s = 0; s < window; s++)
            line[s] = columns[s][i];
        sy_evaluate_filter(line, window, 1, points[i]);
    }
}

/* B^T d, whose rows are the Lagrange numerators. */
SY_PORTABLE void sy_transform_input(const sy_lanes d[6], sy_lanes v[6]) {
    sy_lanes even_a = SY_MAD(-SY_BB, d[2], d[4]), odd_a = SY_MAD(-SY_BB, d[1], d[3]);
    sy_lanes even_b = SY_MAD(-SY_AA, d[2], d[4]), odd_b = SY_MAD(-SY_AA, d[1], d[3]);
    v[0] = SY_MAD(SY_AA * SY_BB, d[0], SY_MAD(-SY_AA - SY_BB, d[2], d[4]));
    v[1] = SY_MAD(SY_A, odd_a, even_a);
    v[2] = SY_MAD(-SY_A, odd_a, even_a);
    v[3] = SY_MAD(SY_B, odd_b, even_b);
    v[4] = SY_MAD(-SY_B, odd_b, even_b);
    v[5] = SY_MAD(SY_AA * SY_BB, d[1], SY_MAD(-SY_AA - SY_BB, d[3], d[5]));
}

/* A^T m, whose rows are the points' powers. A side of 2 leaves the rest of y meaningless. */
SY_PORTABLE void sy_transform_output(const sy_lanes m[6], int side, sy_lanes y[4]) {
    sy_lanes sum_a = m[1] + m[2], gap_a = m[1] - m[2], sum_b = m[3] + m[4], gap_b = m[3] - m[4];
    y[0] = m[0] + sum_a + sum_b;
    y[1] = SY_MAD(SY_A, gap_a, side == 2 ? SY_MAD(SY_B, gap_b, m[5]) : SY_B * gap_b);
    y[2] = SY_MAD(SY_AA, sum_a, SY_BB * sum_b);
    y[3] = SY_MAD(SY_AA * SY_A, gap_a, SY_MAD(SY_BB * SY_B, gap_b, m[5]));
}

/* A tile's rounding errors follow its largest input, and reach all of its outputs. So the largest
 * magnitude is found, over all channels, in the windows of its four corner outputs: any input that
 * some output does not see is missing from one of those.
 *
 * This takes magnitudes along one axis to those of the first window and the last. Inputs past the
 * last window, in a tile with fewer outputs, are zero. */
SY_PORTABLE void sy_find_peaks(const sy_lanes sizes[6], int side, int outputs, sy_lanes peaks[2]) {
    peaks[0] = SY_LARGER(SY_LARGER(sizes[0], sizes[1]), sizes[2]);
    peaks[1] = SY_LARGER(SY_LARGER(sizes[3], sizes[4]), sizes[5]);
    if (side == 2)
        peaks[0] = SY_LARGER(SY_LARGER(peaks[0], sizes[3]), sizes[4]);
    if (outputs < 4)
        peaks[1] = SY_LARGER(peaks[1], sizes[2]);
    if (outputs < 3)
        peaks[1] = SY_LARGER(peaks[1], sizes[1]);
    if (outputs < 2)
        peaks[1] = SY_LARGER(peaks[1], sizes[0]);
}

/* Whether a tile with these four peaks must be computed directly. */
SY_PORTABLE int sy_is_swamped(const float peaks[4]) {
    float least = peaks[0], most = peaks[0];
    for (int i = 1; i < 4; i++) {
        least = peaks[i] < least ? peaks[i] : least;
        most = peaks[i] > most ? peaks[i] : most;
    }
    return most > 64 * least;
}

#endif
