/* Timing one operation on arrays in the host's memory, as the subcommands do. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli.h"

#define JOB_MOST_ARRAYS 4

/* Each array's memory is an owned array, which stays mapped. The operation sees only wraps of it,
 * so that the time is that from host memory to host memory. The outputs follow the inputs. */
typedef struct job {
    sy_runtime *runtime;
    const options *given;
    const char *name, *activity;
    void (*submit)(const struct job *work, sy_queue *queue, sy_array *const *arrays);
    int count, inputs;
    int changing; /* so many inputs, from the first, are new in each repeat; the rest are constant
                   */

    sy_queue *queue;
    sy_array *memory[JOB_MOST_ARRAYS], *wraps[JOB_MOST_ARRAYS], *resident[JOB_MOST_ARRAYS];
    sy_view views[JOB_MOST_ARRAYS];
    char device[16], algorithm[32];
    double seconds, resident_seconds;
} job;

sy_shape shape_of(const sy_view *view);

/* These return 0, or an exit status after printing why. */
int job_allocate(job *work, int which, sy_type type, sy_shape shape);

/* Wraps a view. A failure shows when the wrap is used. */
void job_wrap(job *work, int which, const char *name);

/* The first leaves the result in the outputs. The second does what --json and --dot ask for. */
int job_run(job *work);
int job_study(job *work);

void job_begin_json(const job *work);

void job_free(job *work);

#endif
