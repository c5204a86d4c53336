#include "data/io/database_image.h"

#include <stdio.h>
#include <string.h>

#include "model/base/alloc.h"

#define SYSTEM_NAME "hotpane-image"

struct image_file {
    sqlite3_file base;
    const char *bytes;
    size_t size;
    struct text *written; /* holds the bytes; NULL if they are only read */
};

static int read_bytes(sqlite3_file *base, void *out, int wanted, sqlite3_int64 offset)
{
    const struct image_file *file = (const struct image_file *)base;
    const size_t size = MIN((size_t)wanted, file->size - MIN((size_t)offset, file->size));
    if (size)
        memcpy(out, file->bytes + offset, size);
    memset((char *)out + size, 0, (size_t)wanted - size);
    return size < (size_t)wanted ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_bytes(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 offset)
{
    struct image_file *file = (struct image_file *)base;
    if (!file->written)
        return SQLITE_READONLY;
    /* Pages may come in any order, and one that is passed over comes later or is unused. */
    while (file->written->length < (size_t)offset + (size_t)size)
        text_add_bytes(file->written, bytes, (size_t)size);
    memcpy(file->written->bytes + offset, bytes, (size_t)size);
    file->bytes = file->written->bytes;
    file->size = file->written->length;
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
    struct image_file *file = (struct image_file *)base;
    if (!file->written)
        return SQLITE_READONLY;
    file->size = MIN(file->size, (size_t)size);
    text_truncate(file->written, file->size);
    return SQLITE_OK;
}

static int get_size(sqlite3_file *base, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((const struct image_file *)base)->size;
    return SQLITE_OK;
}

/* Nothing to close or to sync, no locks, and no special traits. */
static int do_nothing(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static int do_nothing_with(sqlite3_file *file, int flags)
{
    (void)flags;
    return do_nothing(file);
}

static int refuse_control(sqlite3_file *file, int operation, void *argument)
{
    (void)file;
    (void)operation;
    (void)argument;
    return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *system, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = do_nothing,
        .xRead = read_bytes,
        .xWrite = write_bytes,
        .xTruncate = truncate_file,
        .xSync = do_nothing_with,
        .xFileSize = get_size,
        .xLock = do_nothing_with,
        .xUnlock = do_nothing_with,
        .xFileControl = refuse_control,
        .xSectorSize = do_nothing,
        .xDeviceCharacteristics = do_nothing,
    };
    (void)system;
    /* SQLite asks for the size straight away, so the content has to come with the name. */
    void *content = NULL;
    if (flags & SQLITE_OPEN_MAIN_DB)
        sscanf(string_or(sqlite3_uri_parameter(name, "content"), ""), "%p", &content);
    *(struct image_file *)file =
        content ? *(const struct image_file *)content : (struct image_file){0};
    file->pMethods = &methods;
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int find_no_journal(sqlite3_vfs *system, const char *name, int flags, int *exists)
{
    (void)system;
    (void)name;
    (void)flags;
    *exists = false;
    return SQLITE_OK;
}

/* SQLite keeps it for good. Clocks and randomness stay those of the default system. */
static void register_system(void)
{
    const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
    sqlite3_mutex *mutex = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_APP2);
    sqlite3_mutex_enter(mutex);
    if (usual && !sqlite3_vfs_find(SYSTEM_NAME)) {
        sqlite3_vfs *system = alloc_zeroed(1, sizeof *system);
        *system = *usual;
        system->zName = SYSTEM_NAME;
        system->szOsFile = sizeof(struct image_file);
        system->xOpen = open_file;
        system->xAccess = find_no_journal;
        sqlite3_vfs_register(system, false);
    }
    sqlite3_mutex_leave(mutex);
}

static int open_image(int flags, struct image_file content, sqlite3 **database)
{
    register_system();
    char uri[64];
    snprintf(uri, sizeof uri, "file:/image?immutable=%d&content=%p", !content.written,
             (void *)&content);
    return sqlite3_open_v2(uri, database, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                           SYSTEM_NAME);
}

int database_image_read(const void *bytes, size_t size, sqlite3 **database)
{
    return open_image(SQLITE_OPEN_READONLY, (struct image_file){.bytes = bytes, .size = size},
                      database);
}

int database_image_create(struct text *image, sqlite3 **database)
{
    const int status = open_image(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                                  (struct image_file){.written = image}, database);
    return status != SQLITE_OK
               ? status
               : sqlite3_exec(*database, "PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY",
                              NULL, NULL, NULL);
}
