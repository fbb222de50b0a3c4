/* Making one copy of a storage current from the others. All of these need the storage's lock. */
#ifndef SY_ARRAY_FETCH_H
#define SY_ARRAY_FETCH_H

#include "array/array.h"

/* Makes box current in a space. Bytes that cannot be read are an error, or with mend become zeros.
 * consumer, if not NULL, is the stream that will use them. */
sy_status sy_storage_fetch(sy_storage *storage, const sy_box *box, int space, bool mend,
                           sy_stream *consumer);

/* Makes box current in a wrap's own memory and nowhere else, with no work in flight on it. */
sy_status sy_storage_bring_home(sy_storage *storage, const sy_box *box);

/* Copies just an array's elements from a space to its wrap's own memory. */
sy_status sy_array_write_home(const sy_array *array, int space);

#endif
