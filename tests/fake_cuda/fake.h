/* A stand-in for the CUDA driver and cuBLAS, so that all host code is tested without a GPU.
 *
 * It is as lazy as CUDA's rules allow: enqueued work runs only when something waits for it, and a
 * graph runs its last nodes first. So a missing dependency gives a wrong result, every time. */
#ifndef TESTS_FAKE_CUDA_FAKE_H
#define TESTS_FAKE_CUDA_FAKE_H

#include <cuda.h>
#include <stdbool.h>
#include <string.h>

#define FAKE_DEVICES 2
#define FAKE_MEMORY_BYTES ((size_t)768 << 20)

typedef struct fake_kernel {
    const char *name;
    size_t argument_bytes;
    void (*run)(const void *arguments, unsigned blocks);
} fake_kernel;

static inline void *fake_pointer(CUdeviceptr address) {
    void *pointer = NULL;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

/* kernels.c */
const fake_kernel *fake_kernel_find(const char *name);

/* split.c */
void fake_split_rows(const void *arguments, unsigned blocks);
void fake_split_columns(const void *arguments, unsigned blocks);
void fake_split_product(const void *arguments, unsigned blocks);
void fake_split_fused(const void *arguments, unsigned blocks);
void fake_split_redo(const void *arguments, unsigned blocks);
void fake_split_add(const void *arguments, unsigned blocks);

/* stencil.c */
void fake_sweep_f32(const void *arguments, unsigned blocks);
void fake_sweep_f64(const void *arguments, unsigned blocks);

/* streams.c: copies the arguments. */
CUresult fake_launch(CUstream stream, const fake_kernel *kernel, const void *arguments,
                     unsigned blocks);

void fake_set_conditional(CUgraphConditionalHandle handle, bool value);

/* driver.c */
CUresult fake_enter(void); /* locks, and checks that a context is current and has had no fault */
CUresult fake_leave(CUresult result);
bool fake_is_reachable(const void *address); /* by a kernel */
void fake_fault(void);
bool fake_takes_fault(void);

/* For tests, through dlsym: makes the next kernel fault, or forgets all faults. */
void fake_cuda_set_faulty(bool faulty);
long fake_cuda_fail_call(long nth); /* from now, or none for 0; gives what the last had to go */
int fake_cuda_graphs_made(void);
int fake_cuda_graphs_launched(void);

#endif
