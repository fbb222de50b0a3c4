/* Eigen's integer product, built with native flags and OpenMP. */
#include "peers.h"

#include <Eigen/Core>

void eigen_multiply(const int *a, const int *b, int *c, int n) {
    /* Column-major is Eigen's own order, in which the product's transpose is b a. */
    using Input = Eigen::Map<const Eigen::MatrixXi, Eigen::Aligned64>;
    Eigen::Map<Eigen::MatrixXi, Eigen::Aligned64>(c, n, n).noalias() =
        Input(b, n, n) * Input(a, n, n);
}
