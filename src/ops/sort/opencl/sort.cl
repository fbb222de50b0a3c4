/* The entry of each of the sort's kernels on OpenCL. The host defines the function. */
kernel __attribute__((reqd_work_group_size(SY_SORT_THREADS, 1, 1))) void
sy_sort(global char *keys_in, global char *indices_in, global char *keys_out,
        global char *indices_out, global int *state, const sy_sort_launch job) {
    local shared_tile shared __attribute__((aligned(16)));
    tile own = {&job, &shared, {keys_in, indices_in, keys_out, indices_out}, state};
    find_tile(&own);
    FUNCTION(&own);
}
