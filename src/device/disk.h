/* The disk cache of compiled kernels. It only ever saves time, so it reports no failure. */
#ifndef SY_DEVICE_DISK_H
#define SY_DEVICE_DISK_H

#include "device/compiler.h"

#include <xxhash.h>

typedef XXH128_hash_t sy_disk_key;

sy_disk_key sy_disk_key_of(const char *identity, const char *source);

/* most_bytes bounds the cache; 0 turns it off. */
bool sy_disk_load(size_t most_bytes, sy_disk_key key, sy_binary *binary);
void sy_disk_store(size_t most_bytes, sy_disk_key key, const sy_binary *binary);

#endif
