/* Highway's vqsort. It sorts in place, so each row is copied just before, into the cache. */
#include "sort.h"

#include <algorithm>
#include <hwy/contrib/sort/vqsort.h>
#include <string_view>

template <typename Key> static void sort_all(const sort_rows &job) {
    const Key *from = static_cast<const Key *>(job.from);
    Key *to = static_cast<Key *>(job.to);
    const int64_t batch = std::max<int64_t>(2048 / job.length, 1) * job.length;
    const int64_t count = job.rows * job.length;
#pragma omp parallel num_threads(job.threads) if (count > batch)
    {
        static thread_local hwy::Sorter sorter;
#pragma omp for schedule(static)
        for (int64_t first = 0; first < count; first += batch) {
            const int64_t end = std::min(first + batch, count);
            std::copy(from + first, from + end, to + first);
            for (int64_t at = first; at < end; at += job.length)
                sorter(to + at, static_cast<size_t>(job.length), hwy::SortAscending());
        }
    }
}

void vqsort_rows(const sort_rows *job) {
    const std::string_view type = job->type;
    (type == "i32"   ? sort_all<int32_t>
     : type == "f32" ? sort_all<float>
     : type == "i64" ? sort_all<int64_t>
                     : sort_all<double>)(*job);
}
