/* HDF5 files in the VTKHDF layout. Rank 0 lays a file out, with contiguous datasets that hold
 * nothing yet, and the ranks then fill those in by their offsets. */
#ifndef HEAT_VTKHDF_H
#define HEAT_VTKHDF_H

#include "heat/heat.h"

#include <hdf5.h>

#define HEAT_TEMPERATURE "/VTKHDF/CellData/temperature"

/* An open file, which remembers whether any call on it has failed. */
typedef struct heat_hdf {
    hid_t id;
    bool has_failed;
} heat_hdf;

/* Neither takes a lock, so that a viewer does not keep a run from writing. */
heat_hdf heat_hdf_create(const char *name);
heat_hdf heat_hdf_open(const char *name, bool for_writing);
bool heat_hdf_close(heat_hdf *file); /* whether all went well */

void heat_hdf_add_group(heat_hdf *file, const char *group);

/* An attribute is replaced in place if it exists. One that is read must have count values. */
void heat_hdf_put(heat_hdf *file, const char *group, const char *name, hid_t type, int count,
                  const void *values);
void heat_hdf_get(heat_hdf *file, const char *group, const char *name, hid_t type, int count,
                  void *values);

/* A dataset of f64. */
typedef struct heat_dataset {
    int rank;
    int64_t shape[4], offset;
} heat_dataset;

void heat_hdf_add_dataset(heat_hdf *file, const char *name, heat_dataset *dataset);
heat_dataset heat_hdf_find_dataset(heat_hdf *file, const char *name);

/* The image, and its temperatures: one field, or so many frames if that is not 0. */
heat_dataset heat_hdf_add_image(heat_hdf *file, const heat_problem *problem, int64_t frames);

#endif
