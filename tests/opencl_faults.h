/* Faults in OpenCL's calls. */
#ifndef TESTS_OPENCL_FAULTS_H
#define TESTS_OPENCL_FAULTS_H

#include <stdbool.h>

/* Call it once, after the library has loaded OpenCL. */
void opencl_watch(void);

/* Makes the nth call from now fail, and returns how many the last one had to go. */
long opencl_fail_call(long nth);

/* Those made since the watch began, less those released. */
long opencl_objects(void);

/* Whether a launch has failed since the last wait, when those before it may still be running. */
bool opencl_owes_wait(void);

#endif
