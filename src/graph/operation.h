/* What an operation gives the queues and graphs, which know none by name. It checks its arguments
 * and submits them; once a device has been chosen, it is asked for a plan of steps. */
#ifndef SY_GRAPH_OPERATION_H
#define SY_GRAPH_OPERATION_H

#include "array/access.h"

#include <stdalign.h>
#include <systole/queue.h>

#define SY_MAX_ACCESSES 17
#define SY_MAX_STEPS 32
#define SY_STEP_BYTES 160

typedef struct sy_operation sy_operation;
typedef struct sy_plan sy_plan;

typedef struct sy_estimate {
    double seconds;       /* with the data in place; infinite if it cannot run there */
    double setup_seconds; /* paid once, for a library that is not loaded yet */
    double first_seconds; /* paid by its own first run there, for compiling */
} sy_estimate;

typedef struct sy_operation_kind {
    const char *name;
    sy_status (*plan)(const sy_operation *operation, sy_plan *plan);
    /* The device may be a guess, with only a backend and speeds. Without this, "auto" is
     * refused. */
    sy_estimate (*estimate)(const sy_operation *operation, const sy_device *device);
    /* Optional: pays the setup ahead of time, on a background thread. */
    sy_status (*warm)(sy_device *device);
    /* Runs a brief operation on the host, with the plan's result, and names its algorithm. */
    const char *(*run_briefly)(const sy_operation *operation, const sy_runtime *runtime);
    /* Optional: what its time depends on, besides its arrays. */
    uint64_t (*key)(const sy_operation *operation);
    /* Optional: a graph's references to what the arguments point at. */
    void (*retain)(const sy_operation *operation);
    void (*release)(const sy_operation *operation);
} sy_operation_kind;

struct sy_operation {
    const sy_operation_kind *kind;
    const void *arguments; /* plain values, which recording copies */
    size_t argument_bytes;
    /* Whether one host thread does it within microseconds, with no scratch memory. */
    bool brief;
    size_t count;
    sy_access *accesses; /* the inputs first; their spaces are not used */
    const char *name;    /* the program's for it, or NULL */
};

static inline const char *sy_operation_name(const sy_operation *operation) {
    return operation->name ? operation->name : operation->kind->name;
}

/* The queue's runtime, or a failure for a queue that is NULL or was inherited through a fork. */
static inline sy_status sy_queue_enter(const sy_queue *queue, sy_runtime **runtime) {
    if (!queue)
        return sy_fail_null("the queue");
    *runtime = *(sy_runtime *const *)queue; /* its first member */
    return sy_runtime_check(*runtime);
}

/* Runs or records an operation. */
sy_status sy_submit(sy_queue *queue, const sy_operation *operation);

/* For a call whose arguments failed their checks: names the call, and poisons the queue. */
sy_status sy_refuse(sy_queue *queue, const char *call, sy_status status);

/* A step is ordered against all others by its accesses alone. */
typedef struct sy_step {
    const char *name;
    /* Does the work, or on a device with streams enqueues it, perhaps into a device graph. */
    sy_status (*run)(const struct sy_step *step, sy_device *device, void *stream);
    /* Whether the second access is a kept form of the first, so that this may be skipped. */
    bool derives;
    bool is_solo; /* whether it must stay out of device graphs */
    size_t count;
    sy_access accesses[SY_MAX_ACCESSES];
    alignas(8) char arguments[SY_STEP_BYTES];
} sy_step;

struct sy_plan {
    sy_device *device;
    const char *algorithm;
    struct sy_keeper *keeper;
    size_t step_count, held_count;
    sy_step steps[SY_MAX_STEPS];
    sy_array *held[4 * SY_MAX_STEPS];
};

sy_step *sy_plan_step(sy_plan *plan, const char *name,
                      sy_status (*run)(const sy_step *, sy_device *, void *), const void *arguments,
                      size_t bytes);

/* Adds an access, inputs first, in the device's own memory. */
void sy_step_access(sy_step *step, const sy_plan *plan, const sy_array *array, sy_mode mode);

static inline char *sy_step_data(const sy_step *step, size_t access) {
    return sy_array_data(step->accesses[access].array, step->accesses[access].space);
}

static inline sy_view sy_step_view(const sy_step *step, size_t access) {
    return sy_array_view(step->accesses[access].array, step->accesses[access].space);
}

/* An eager queue plans each operation afresh, and may keep what took long to decide: up to so many
 * bytes, under a hash of all that they depend on besides the device. */
#define SY_DECISION_BYTES 192

typedef struct sy_question {
    uint64_t hash[2];
} sy_question;

sy_question sy_plan_question(const sy_plan *plan, const void *facts, size_t bytes);
bool sy_plan_recall(const sy_plan *plan, sy_question question, void *decision, size_t bytes);
void sy_plan_remember(sy_plan *plan, sy_question question, const void *decision, size_t bytes);

/* The arrays below live as long as the plan's steps. */

/* As sy_array_part. */
sy_status sy_plan_part(sy_plan *plan, const sy_array *whole, int axis, int64_t begin, int64_t end,
                       const sy_array **part);

/* Scratch memory that steps hand on to each other. The first must overwrite it. */
sy_status sy_plan_scratch(sy_plan *plan, int64_t bytes, const sy_array **scratch);

/* Gives a step scratch memory as its last access, unless it needs none. */
sy_status sy_step_scratch(sy_step *step, sy_plan *plan, int64_t bytes);

/* The same with memory that starts as zeros, and is kept from one such step to the next. */
sy_status sy_step_workspace(sy_step *step, sy_plan *plan, int64_t bytes);

/* A dense array, which the first step that touches it must overwrite. */
sy_status sy_plan_temporary(sy_plan *plan, const sy_view *like, const sy_array **temporary);

/* Makes a step, which has no accesses yet, one that derives a form from a source, such as a packed
 * operand. The step's function and arguments say which form. It is skipped while an owned or
 * constant source stays unchanged. */
sy_status sy_plan_derive(sy_plan *plan, sy_step *step, const sy_array *source, int64_t bytes,
                         const sy_array **form);

/* Adds a step that copies. Devices reach a pinned wrap where it is, with no copy of their own. */
void sy_plan_copy(sy_plan *plan, const char *name, const sy_array *from, const sy_array *to);

#endif
