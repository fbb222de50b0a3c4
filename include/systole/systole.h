/* The whole public interface of Systole. */
#ifndef SYSTOLE_SYSTOLE_H
#define SYSTOLE_SYSTOLE_H

#include <systole/array.h>
#include <systole/control.h>
#include <systole/conv.h>
#include <systole/copy.h>
#include <systole/future.h>
#include <systole/graph.h>
#include <systole/kernel.h>
#include <systole/launch.h>
#include <systole/matmul.h>
#include <systole/native.h>
#include <systole/npy.h>
#include <systole/parallel.h>
#include <systole/pipeline.h>
#include <systole/queue.h>
#include <systole/raw.h>
#include <systole/runtime.h>
#include <systole/sort.h>
#include <systole/status.h>
#include <systole/stencil.h>
#include <systole/task.h>

#endif
