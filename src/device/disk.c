/* The disk cache. An entry is a checksum and a binary, in a file named after its key. Files appear
 * by renaming, so processes may race, and one that is damaged all the same is a miss. The time of a
 * file's last change is that of its last use, and the oldest go first. */
#include "device/disk.h"

#include "base/file.h"
#include "base/list.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".kernel"

typedef struct path {
    char text[PATH_MAX];
} path;

typedef struct entry {
    char name[NAME_MAX + 1];
    size_t bytes;
    double used;
} entry;

sy_disk_key sy_disk_key_of(const char *identity, const char *source) {
    return XXH3_128bits_withSeed(source, strlen(source), XXH3_64bits(identity, strlen(identity)));
}

/* The XDG specification says to ignore a relative path. */
static bool find_entry(sy_disk_key key, path *file) {
    const char *base = secure_getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || *base != '/') {
        base = secure_getenv("HOME");
        below = "/.cache";
    }
    return base && *base == '/' &&
           snprintf(file->text, PATH_MAX, "%s%s/systole/%016" PRIx64 "%016" PRIx64 SUFFIX, base,
                    below, key.high64, key.low64) < PATH_MAX;
}

static uint64_t checksum_of(sy_disk_key key, const sy_binary *binary) {
    return XXH3_64bits_withSeed(binary->data, binary->bytes, key.low64);
}

/* A binary is code, so another user's is not trusted. */
static bool read_entry(int file, size_t most_bytes, sy_disk_key key, sy_binary *binary) {
    struct stat facts;
    uint64_t checksum = 0;
    if (fstat(file, &facts) != 0 || (facts.st_uid != geteuid() && facts.st_uid != 0) ||
        (size_t)facts.st_size <= sizeof checksum || (size_t)facts.st_size > most_bytes)
        return false;
    binary->bytes = (size_t)facts.st_size - sizeof checksum;
    binary->data = malloc(binary->bytes);
    return binary->data && read(file, &checksum, sizeof checksum) == sizeof checksum &&
           read(file, binary->data, binary->bytes) == (ssize_t)binary->bytes &&
           checksum == checksum_of(key, binary);
}

bool sy_disk_load(size_t most_bytes, sy_disk_key key, sy_binary *binary) {
    path name;
    int file = most_bytes && find_entry(key, &name) ? open(name.text, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    *binary = (sy_binary){0};
    bool is_whole = read_entry(file, most_bytes, key, binary);
    if (is_whole)
        futimens(file, NULL);
    else
        free(binary->data);
    close(file);
    return is_whole;
}

static int latest_first(const void *first, const void *second) {
    double a = ((const entry *)first)->used, b = ((const entry *)second)->used;
    return (a < b) - (a > b);
}

/* The pattern takes in the temporary files that killed processes have left. */
static void prune(const char *folder, size_t most_bytes) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    SY_LIST(entry) entries = {0};
    for (const struct dirent *next = NULL; (next = readdir(listing));) {
        struct stat facts;
        if (fnmatch("*" SUFFIX "*", next->d_name, 0) != 0 ||
            fstatat(dirfd(listing), next->d_name, &facts, 0) != 0)
            continue;
        entry found = {.bytes = (size_t)facts.st_size,
                       .used = (double)facts.st_mtim.tv_sec + 1e-9 * (double)facts.st_mtim.tv_nsec};
        snprintf(found.name, sizeof found.name, "%s", next->d_name);
        if (SY_LIST_PUSH(&entries, found) != SY_OK)
            break;
    }
    if (entries.items)
        qsort(entries.items, entries.count, sizeof(entry), latest_first);
    for (size_t i = 0, kept = 0; i < entries.count; i++)
        if ((kept += entries.items[i].bytes) > most_bytes)
            unlinkat(dirfd(listing), entries.items[i].name, 0);
    free(entries.items);
    closedir(listing);
}

typedef struct contents {
    uint64_t checksum;
    const sy_binary *binary;
} contents;

static sy_status write_entry(FILE *file, void *arg) {
    const contents *given = arg;
    fwrite(&given->checksum, sizeof given->checksum, 1, file);
    fwrite(given->binary->data, 1, given->binary->bytes, file);
    return SY_OK;
}

void sy_disk_store(size_t most_bytes, sy_disk_key key, const sy_binary *binary) {
    path name;
    if (binary->bytes + sizeof(uint64_t) > most_bytes || !find_entry(key, &name))
        return;
    sy_file_make_folders(name.text, S_IRWXU);
    if (sy_file_replace(name.text, write_entry, &(contents){checksum_of(key, binary), binary}) !=
        SY_OK)
        return;
    *strrchr(name.text, '/') = '\0';
    prune(name.text, most_bytes);
}
