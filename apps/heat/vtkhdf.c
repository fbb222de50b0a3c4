/* HDF5 files in the VTKHDF layout. */
#include "heat/vtkhdf.h"

#include "base/common.h"

#include <string.h>

static hid_t checked(heat_hdf *file, hid_t result) {
    file->has_failed |= result < 0;
    return result;
}

static hid_t access_list(void) {
    /* HDF5's clean-up at exit crashes on a file that could not be closed for want of room. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(list, false, true);
    return list;
}

static heat_hdf opened(hid_t id, hid_t list) {
    H5Pclose(list);
    return (heat_hdf){id, id < 0};
}

heat_hdf heat_hdf_create(const char *name) {
    hid_t list = access_list();
    return opened(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, list), list);
}

heat_hdf heat_hdf_open(const char *name, bool for_writing) {
    hid_t list = access_list();
    return opened(H5Fopen(name, for_writing ? H5F_ACC_RDWR : H5F_ACC_RDONLY, list), list);
}

bool heat_hdf_close(heat_hdf *file) {
    checked(file, H5Fclose(file->id));
    return !file->has_failed;
}

void heat_hdf_add_group(heat_hdf *file, const char *group) {
    checked(file, H5Gclose(H5Gcreate2(file->id, group, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
}

void heat_hdf_put(heat_hdf *file, const char *group, const char *name, hid_t type, int count,
                  const void *values) {
    hid_t space =
        count > 1 ? H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL) : H5Screate(H5S_SCALAR);
    hid_t holder = H5Gopen2(file->id, group, H5P_DEFAULT);
    hid_t attribute = H5Aexists(holder, name) > 0
                          ? H5Aopen(holder, name, H5P_DEFAULT)
                          : H5Acreate2(holder, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    checked(file, H5Awrite(attribute, type, values));
    H5Aclose(attribute);
    H5Gclose(holder);
    H5Sclose(space);
}

void heat_hdf_get(heat_hdf *file, const char *group, const char *name, hid_t type, int count,
                  void *values) {
    hid_t attribute = H5Aopen_by_name(file->id, group, name, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    checked(file,
            H5Sget_simple_extent_npoints(space) == count ? H5Aread(attribute, type, values) : -1);
    H5Sclose(space);
    H5Aclose(attribute);
}

void heat_hdf_add_dataset(heat_hdf *file, const char *name, heat_dataset *dataset) {
    hsize_t shape[4];
    for (int axis = 0; axis < dataset->rank; axis++)
        shape[axis] = (hsize_t)dataset->shape[axis];
    hid_t space = H5Screate_simple(dataset->rank, shape, NULL);
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(list, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(list, false);
    hid_t id = H5Dcreate2(file->id, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, list, H5P_DEFAULT);
    dataset->offset = checked(file, (int64_t)H5Dget_offset(id));
    H5Dclose(id);
    H5Pclose(list);
    H5Sclose(space);
}

heat_dataset heat_hdf_find_dataset(heat_hdf *file, const char *name) {
    hid_t id = H5Dopen2(file->id, name, H5P_DEFAULT), space = H5Dget_space(id);
    hsize_t shape[H5S_MAX_RANK] = {0};
    heat_dataset found = {(int)checked(file, H5Sget_simple_extent_dims(space, shape, NULL)),
                          .offset = checked(file, (int64_t)H5Dget_offset(id))};
    for (int axis = 0; axis < 4; axis++)
        found.shape[axis] = (int64_t)shape[axis];
    H5Sclose(space);
    H5Dclose(id);
    return found;
}

/* VTK's points are the cells' corners, and its axes go x, y, z. */
heat_dataset heat_hdf_add_image(heat_hdf *file, const heat_problem *problem, int64_t frames) {
    static const char TYPE[] = "ImageData";
    int64_t extent[3][2] = {0};
    double origin[3], spacing[3];
    for (int i = 0; i < 3; i++) {
        int64_t cells = problem->grid[2 - i], middle = cells / 2;
        extent[i][1] = cells;
        spacing[i] = problem->spacing[2 - i];
        origin[i] = spacing[i] * (problem->is_reference ? -0.5 - (double)middle : 0);
    }
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, strlen(TYPE));
    H5Tset_strpad(text, H5T_STR_NULLPAD);
    heat_hdf_add_group(file, "/VTKHDF");
    heat_hdf_put(file, "/VTKHDF", "Version", H5T_NATIVE_INT64, 2, (int64_t[]){2, 0});
    heat_hdf_put(file, "/VTKHDF", "Type", text, 1, TYPE);
    heat_hdf_put(file, "/VTKHDF", "WholeExtent", H5T_NATIVE_INT64, 6, extent);
    heat_hdf_put(file, "/VTKHDF", "Origin", H5T_NATIVE_DOUBLE, 3, origin);
    heat_hdf_put(file, "/VTKHDF", "Spacing", H5T_NATIVE_DOUBLE, 3, spacing);
    heat_hdf_put(file, "/VTKHDF", "Direction", H5T_NATIVE_DOUBLE, 9,
                 (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1});
    H5Tclose(text);

    heat_hdf_add_group(file, "/VTKHDF/CellData");
    heat_dataset temperature = {frames > 0, {frames}};
    for (int axis = 0; axis < 3; axis++)
        temperature.shape[temperature.rank++] = problem->grid[axis];
    heat_hdf_add_dataset(file, HEAT_TEMPERATURE, &temperature);
    return temperature;
}
