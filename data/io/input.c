#include "data/io/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/io/database.h"
#include "data/io/unpack.h"
#include "model/base/path.h"
#include "model/base/text.h"

enum {
    /* Up to this, copying costs less than a mapping and its page fault. */
    COPIED_SIZE_LIMIT = 32 * 1024
};

struct mapping {
    struct input_memory memory; /* comes first, so that it leads here */
    void *address;
    struct stat status;
};

static void unmap(void *resource)
{
    struct mapping *mapping = resource;
    if (mapping->address && mapping->status.st_size > COPIED_SIZE_LIMIT)
        munmap(mapping->address, (size_t)mapping->status.st_size);
    else
        free(mapping->address);
    mapping->address = NULL;
}

void input_drop_data(const struct input *input)
{
    if (input->memory)
        unmap(input->memory);
}

bool input_fail(struct error *error, const char *name, int number)
{
    return error_set(error, "%s: %s. %s", name, strerror(number),
                     number == EACCES ? "Get read access to it, and to each folder on its path."
                                      : "Check the path.");
}

/* Only the time of the last change of status shows a copy that keeps its dates. */
bool file_has_changed(const char *path, const struct stat *seen)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_dev != seen->st_dev || now.st_ino != seen->st_ino ||
           now.st_size != seen->st_size || now.st_ctim.tv_sec != seen->st_ctim.tv_sec ||
           now.st_ctim.tv_nsec != seen->st_ctim.tv_nsec;
}

static bool map_content(struct input *input, int descriptor, struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_set(error, "%s: %s.", input->name, strerror(errno));
    input->is_directory = S_ISDIR(status.st_mode);
    input->data = (const uint8_t *)"";
    input->size = 0;
    input->status = NULL;
    input->memory = NULL;
    if (!input->is_directory && !S_ISREG(status.st_mode))
        return error_set(error, "%s: not a plain file or a folder. Save it to a file first.",
                         input->name);
    if (input->is_directory || status.st_size == 0)
        return true;
    const size_t size = (size_t)status.st_size;
    void *address = size > COPIED_SIZE_LIMIT
                        ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                        : alloc_resize(NULL, size, 1);
    if (address == MAP_FAILED)
        return error_set(error, "%s: cannot be mapped into memory: %s. Raise `ulimit -v`.",
                         input->name, strerror(errno));
    struct mapping *mapping = arena_alloc(&input->holdings->arena, sizeof *mapping);
    *mapping = (struct mapping){.address = address, .status = status};
    holdings_keep(input->holdings, unmap, mapping);
    const ssize_t got = size > COPIED_SIZE_LIMIT ? status.st_size : read(descriptor, address, size);
    if (got < 0)
        return error_set(error, "%s: cannot be read: %s. Copy it again.", input->name,
                         strerror(errno));
    input->data = mapping->memory.data = address;
    input->size = mapping->memory.size = (size_t)got;
    input->status = &mapping->status;
    input->memory = &mapping->memory;
    return true;
}

static bool map_path(struct input *input, struct error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
    int descriptor = open(input->path, flags | O_NOFOLLOW);
    input->is_no_link |= descriptor >= 0 && input->path == input->origin;
    if (descriptor < 0 && errno == ELOOP)
        descriptor = open(input->path, flags);
    if (descriptor < 0)
        return input_fail(error, input->name, errno);
    const bool mapped = map_content(input, descriptor, error);
    close(descriptor);
    return mapped;
}

struct input *input_map(struct holdings *holdings, const char *path, struct error *error)
{
    struct input *input = arena_alloc(&holdings->arena, sizeof *input);
    input->name = input->origin = input->path = arena_string(&holdings->arena, path);
    input->holdings = holdings;
    return map_path(input, error) ? input : NULL;
}

static bool unpack_if_needed(struct input *input, struct unpack_watcher watcher,
                             struct error *error)
{
    return !unpack_is_needed(input) ||
           (unpack_to_disk(input, watcher, error) && map_path(input, error));
}

static struct input *open_unpacked(struct holdings *holdings, const char *path,
                                   struct unpack_watcher watcher, struct error *error)
{
    struct input *input = input_map(holdings, path, error);
    return input && unpack_if_needed(input, watcher, error) ? input : NULL;
}

/* The file that SQLite keeps beside a database, compressed as that is; NULL if it has no content.
 */
static const char *sidecar_path(const struct input *database, const char *suffix)
{
    struct arena *arena = &database->holdings->arena;
    struct stat status;
    const bool is_link =
        !database->is_no_link && lstat(database->origin, &status) == 0 && S_ISLNK(status.st_mode);
    char *real = is_link ? realpath(database->origin, NULL) : NULL;
    const char *origin = string_or(real, database->origin);
    const char *packing = database->path == database->origin ? NULL : strrchr(origin, '.');
    const char *path = arena_printf(arena, "%.*s%s%s",
                                    (int)(packing ? (size_t)(packing - origin) : strlen(origin)),
                                    origin, suffix, string_or(packing, ""));
    free(real);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size ? path : NULL;
}

/* A writer that was killed, or is still at work, leaves part of a database in a file beside it. */
static bool settle_database(struct input *input, struct unpack_watcher watcher, struct error *error)
{
    static const char journal_magic[] = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
    const char *path = sidecar_path(input, "-journal");
    const struct input *journal =
        path ? open_unpacked(input->holdings, path, watcher, error) : NULL;
    if (path && !journal)
        return false;
    if (journal && input_starts_with(journal, journal_magic, strlen(journal_magic)))
        input->doubt = "A -journal file lies beside it, so its writer stopped part of the way.";
    path = sidecar_path(input, "-wal");
    if (!path)
        return true;
    const struct input *log = open_unpacked(input->holdings, path, watcher, error);
    if (log && log->is_cut_short)
        input->doubt = "Its -wal file unpacks only in part.";
    return log && database_apply_log(input, log, error) && map_path(input, error);
}

bool input_unpack(struct input *input, struct unpack_watcher watcher, struct error *error)
{
    return unpack_if_needed(input, watcher, error) &&
           (!database_recognises(input) || settle_database(input, watcher, error));
}

const struct input *input_open(struct holdings *holdings, const char *path, struct error *error)
{
    struct input *input = input_map(holdings, path, error);
    return input && input_unpack(input, (struct unpack_watcher){0}, error) ? input : NULL;
}

const struct input *input_from_bytes(struct holdings *holdings, const char *name, const void *bytes,
                                     size_t size, struct error *error)
{
    struct input *input = arena_alloc(&holdings->arena, sizeof *input);
    *input = (struct input){arena_string(&holdings->arena, name), .data = bytes, .size = size,
                            .holdings = holdings};
    return !unpack_is_needed(input) || unpack_to_memory(input, error) ? input : NULL;
}

const struct input *input_open_near(const struct input *input, const char *relative)
{
    if (!input->path)
        return NULL;
    struct holdings *holdings = input->holdings;
    const char *directory =
        input->is_directory ? input->path : path_directory(&holdings->arena, input->origin);
    const char *path = path_join(&holdings->arena, directory, relative);
    struct stat status;
    if (stat(path, &status) != 0 && errno != EACCES)
        return NULL;
    struct error error;
    const struct input *near = input_open(holdings, path, &error);
    const char *fault = near ? near->doubt : error.message;
    if (fault && holdings->on_unread)
        holdings->on_unread(holdings->context, path, fault);
    return near;
}

bool input_is_copied(const struct input *input)
{
    return input->status && input->status->st_size <= COPIED_SIZE_LIMIT;
}

struct input_memory *input_memory_of(const struct input *input)
{
    struct input_memory *memory = input->memory;
    return memory && memory->data == input->data && memory->size == input->size ? memory : NULL;
}

uint64_t input_verdict(const struct input *input, input_judge *judge)
{
    struct input_memory *memory = input_memory_of(input);
    for (size_t i = 0; memory && i < COUNT_OF(memory->judges); i++) {
        if (!memory->judges[i]) {
            memory->judges[i] = judge;
            memory->verdicts[i] = judge(input);
        }
        if (memory->judges[i] == judge)
            return memory->verdicts[i];
    }
    return judge(input);
}

bool input_starts_with(const struct input *input, const void *bytes, size_t size)
{
    return input->size >= size && memcmp(input->data, bytes, size) == 0;
}

bool input_mentions(const struct input *input, const char *text, size_t limit)
{
    return memmem(input->data, MIN(input->size, limit), text, strlen(text)) != NULL;
}

void input_release(const struct input *input, size_t offset, size_t size)
{
    /* Only a file's pages come back when touched; others would come back as zeroes. */
    if (!input->path || input->size <= COPIED_SIZE_LIMIT || offset >= input->size)
        return;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t start = offset / page * page;
    const size_t end = (offset + MIN(size, input->size - offset)) / page * page;
    union {
        const uint8_t *read_only;
        void *plain;
    } address = {input->data + start};
    if (end > start)
        madvise(address.plain, end - start, MADV_DONTNEED);
}

ORDER(by_version, struct directory_entry, strverscmp(a->name, b->name))

entry_list directory_entries(struct arena *arena, const char *path)
{
    entry_list entries = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return entries;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!string_equal(entry->d_name, ".") && !string_equal(entry->d_name, ".."))
            VEC_PUSH(&entries,
                     (struct directory_entry){arena_string(arena, entry->d_name),
                                              entry->d_type == DT_REG || entry->d_type == DT_DIR});
    closedir(directory);
    VEC_SORT(&entries, by_version, NULL);
    return entries;
}

string_list directory_names(struct arena *arena, const char *path)
{
    entry_list entries = directory_entries(arena, path);
    string_list names = {0};
    for (uint32_t i = 0; i < entries.count; i++)
        VEC_PUSH(&names, entries.at[i].name);
    VEC_FREE(&entries);
    return names;
}
