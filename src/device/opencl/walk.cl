/* Strided copies and fills. Either each thread takes items, with neighbouring threads along the last
 * axis; or each group turns 32 x 32 tiles in local memory, so that both sides of a transposition are
 * coalesced. Both run against memory bandwidth. */
typedef struct axis {
    long count, to, from;
} axis;

typedef struct walk {
    long to, from;
    ulong value;
    long item, rank, in_tiles, fills;
    axis axes[7];
} walk;

/* Where an index into the first rank axes leads, in the target and in the source. Most indices have
 * 32 bits, whose division is far quicker. */
static long2 locate(const walk *job, int rank, ulong index) {
    long2 at = (long2)(job->to, job->from);
#pragma unroll
    for (int i = 6; i >= 0; i--) {
        if (i >= rank)
            continue;
        ulong count = job->axes[i].count;
        ulong outer = i == 0 ? 0 : (index | count) >> 32 ? index / count : (uint)index / (uint)count;
        at += (long)(index - outer * count) * (long2)(job->axes[i].to, job->axes[i].from);
        index = outer;
    }
    return at;
}

static long count_of(const walk *job, int rank) {
    long count = 1;
#pragma unroll
    for (int i = 0; i < 7; i++)
        count *= i < rank ? job->axes[i].count : 1;
    return count;
}

static axis axis_of(const walk *job, int which) {
    axis found = job->axes[0];
#pragma unroll
    for (int i = 1; i < 7; i++)
        if (i == which)
            found = job->axes[i];
    return found;
}

static ulong2 load(const global char *from, int item) {
    if (item == 16)
        return *(const global ulong2 *)from;
    return (ulong2)(item == 8   ? *(const global ulong *)from
                    : item == 4 ? *(const global uint *)from
                                : *(const global uchar *)from);
}

static void store(global char *to, int item, ulong2 value) {
    if (item == 16)
        *(global ulong2 *)to = value;
    else if (item == 8)
        *(global ulong *)to = value.x;
    else if (item == 4)
        *(global uint *)to = (uint)value.x;
    else
        *(global uchar *)to = (uchar)value.x;
}

kernel void sy_walk(global char *to, const global char *from, const walk job) {
    local ulong tile[32][33];
    int rank = (int)job.rank, item = (int)job.item;
    long items = job.in_tiles ? 0 : count_of(&job, rank);
    for (long i = get_global_id(0); i < items; i += get_global_size(0)) {
        long2 at = locate(&job, rank, i);
        store(to + at.x, item, job.fills ? (ulong2)(job.value) : load(from + at.y, item));
    }

    axis rows = axis_of(&job, rank - 2), columns = axis_of(&job, rank - 1);
    long across = (columns.count + 31) / 32, in_plane = across * ((rows.count + 31) / 32);
    long tiles = job.in_tiles ? in_plane * count_of(&job, rank - 2) : 0;
    for (long t = get_group_id(0); t < tiles; t += get_num_groups(0)) {
        long2 at = locate(&job, rank - 2, t / in_plane);
        long top = t % in_plane / across * 32, left = t % across * 32;
        for (int k = get_local_id(0); k < 32 * 32; k += get_local_size(0)) {
            long row = top + k % 32, column = left + k / 32;
            if (row < rows.count && column < columns.count)
                tile[k / 32][k % 32] = load(from + at.y + row * rows.from + column * columns.from, item).x;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = get_local_id(0); k < 32 * 32; k += get_local_size(0)) {
            long row = top + k / 32, column = left + k % 32;
            if (row < rows.count && column < columns.count)
                store(to + at.x + row * rows.to + column * columns.to, item, (ulong2)(tile[k % 32][k / 32]));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
