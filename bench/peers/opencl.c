/* Raw OpenCL launches, and CLBlast. */
#include "loops.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST = 16
};

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel bump;
static cl_mem bumped, matrices[4]; /* a, b, c and a workspace */
static size_t side;

static void require(int result) {
    if (result != CL_SUCCESS)
        abort();
}

static cl_device_id find(const char *model) {
    cl_platform_id platforms[MOST];
    cl_uint platform_count = 0;
    require(clGetPlatformIDs(MOST, platforms, &platform_count));
    for (cl_uint i = 0; i < platform_count && i < MOST; i++) {
        cl_device_id devices[MOST];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST, devices, &count);
        for (cl_uint k = 0; k < count && k < MOST; k++) {
            char name[256] = "";
            clGetDeviceInfo(devices[k], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (strncmp(name, model, strlen(model)) == 0)
                return devices[k];
        }
    }
    abort();
}

void opencl_begin(const char *model) {
    const char *source = "kernel void bump(global float *a, int n) {"
                         "    int i = get_global_id(0);"
                         "    if (i < n) a[i] += 1;"
                         "}";
    device = find(model);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(clBuildProgram(program, 1, &device, "", NULL, NULL));
    bump = clCreateKernel(program, "bump", NULL);
    clReleaseProgram(program);
    bumped = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(float[BUMPED]),
                            (float[BUMPED]){0}, NULL);
    require(clSetKernelArg(bump, 0, sizeof(cl_mem), &bumped));
    require(clSetKernelArg(bump, 1, sizeof(int), &(int){BUMPED}));
}

void opencl_bump(int times) {
    for (int time = 0; time < times; time++)
        require(clEnqueueNDRangeKernel(queue, bump, 1, NULL, &(size_t){BUMPED}, &(size_t){256}, 0,
                                       NULL, NULL));
    require(clFinish(queue));
}

static void release_matrices(void) {
    for (int i = 0; i < 4 && matrices[i]; i++)
        clReleaseMemObject(matrices[i]);
    memset(matrices, 0, sizeof matrices);
}

void opencl_end(void) {
    release_matrices();
    CLBlastClearCache();
    clReleaseMemObject(bumped);
    clReleaseKernel(bump);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

/* CLBlast's manual says to tune it for a device that it does not know. These are large tiles in
 * local memory, as suit a large GPU. */
static void tune(void) {
    static const char *names[] = {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                                  "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};
    static const size_t values[] = {0, 1, 16, 2, 16, 16, 128, 16, 16, 128, 1, 1, 1, 1, 4, 4};
    require(CLBlastOverrideParameters(device, "Xgemm", CLBlastPrecisionSingle,
                                      sizeof values / sizeof *values, names, values));
}

void clblast_load(const float *a, const float *b, int n, bool is_tuned) {
    release_matrices();
    if (is_tuned)
        tune();
    side = (size_t)n;
    for (int i = 0; i < 3; i++)
        matrices[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, side * side * sizeof *a,
                                     (void *)(i ? b : a), NULL);
    size_t bytes = 0;
    require(CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                                       CLBlastTransposeNo, side, side, side, 0, side, 0, side, 0,
                                       side, &queue, &bytes));
    matrices[3] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + 1, NULL, NULL);
}

void clblast_multiply(void) {
    require(CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                                       CLBlastTransposeNo, side, side, side, 1, matrices[0], 0,
                                       side, matrices[1], 0, side, 0, matrices[2], 0, side, &queue,
                                       NULL, matrices[3]));
    require(clFinish(queue));
}

void clblast_fetch(float *c) {
    require(clEnqueueReadBuffer(queue, matrices[2], CL_TRUE, 0, side * side * sizeof *c, c, 0, NULL,
                                NULL));
}
