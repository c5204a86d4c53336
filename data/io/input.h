/* A file or folder to read, unpacked if it was compressed or archived. */
#ifndef HOTPANE_DATA_IO_INPUT_H
#define HOTPANE_DATA_IO_INPUT_H

#include <sys/stat.h>

#include "data/io/holdings.h"

/* An entry of an archive that was not unpacked. */
struct left_out {
    const char *name;  /* within the archive; NULL if it cannot be decoded */
    const char *fault; /* to follow the name */
    const struct left_out *next;
};

struct input;
typedef uint64_t input_judge(const struct input *input);

/* What has been found out about a file. Each reader looks at it, and some do several times. */
struct input_memory {
    const uint8_t *data; /* these two: what it holds for, since a copy of an input may differ */
    size_t size;
    input_judge *judges[3];
    uint64_t verdicts[3];
    const char *tables; /* of a database */
};

/* Lives as long as its holdings. */
struct input {
    const char *name;   /* for messages: as the user wrote it */
    const char *origin; /* where it lies, still packed, beside its companions; or NULL */
    const char *path;   /* where to read it; NULL if it is only in memory */
    bool is_directory;
    bool is_no_link;     /* the last part of `origin` is known not to be one */
    bool is_head;        /* `data` is only its start, and it has no `path` */
    bool is_cut_short;   /* unpacking stopped at damage; `data` is what came before */
    const uint8_t *data; /* a file's whole content, read-only; no NUL follows it */
    size_t size;
    struct holdings *holdings;
    const struct stat *status;   /* of `path` when it was mapped; NULL if nothing is */
    struct input_memory *memory; /* NULL likewise */
    const struct left_out *left_out;
    const char *doubt; /* a sentence on why it may not be whole, though all of it can be read */
};

/* Is told how many of the packed bytes are done, and can cancel. */
struct unpack_watcher {
    bool (*goes_on)(void *context, uint64_t done, uint64_t total);
    void *context;
};

/* NULL with `error` set for what is missing, unreadable, or neither a plain file nor a folder. */
const struct input *input_open(struct holdings *holdings, const char *path, struct error *error);
/* The same in two steps. The first gives it as it lies, and the second may take long. */
struct input *input_map(struct holdings *holdings, const char *path, struct error *error);
bool input_unpack(struct input *input, struct unpack_watcher watcher, struct error *error);
const struct input *input_from_bytes(struct holdings *holdings, const char *name, const void *bytes,
                                     size_t size, struct error *error);
/* `relative` inside a folder, or beside a file. NULL if it cannot be opened; unless that is because
 * it is not there, the holdings' `on_unread` is told. */
const struct input *input_open_near(const struct input *input, const char *relative);
/* Sets "NAME: Permission denied. ..." or the like, from an errno. Returns false. */
bool input_fail(struct error *error, const char *name, int number);
/* Whether `path` is no longer the file that `seen` describes, or has been written to. */
bool file_has_changed(const char *path, const struct stat *seen);

/* Whether it was read at once, so that its file no longer matters. */
bool input_is_copied(const struct input *input);

/* NULL if it has none that holds. */
struct input_memory *input_memory_of(const struct input *input);
/* `judge(input)`, which is worked out only once if it can be remembered. */
uint64_t input_verdict(const struct input *input, input_judge *judge);
bool input_starts_with(const struct input *input, const void *bytes, size_t size);
/* Whether `text` occurs in the first `limit` bytes. */
bool input_mentions(const struct input *input, const char *text, size_t limit);
/* Gives it back before its holdings do. No copy of the input may read it afterwards. */
void input_drop_data(const struct input *input);
/* Lets the system reclaim the pages of a range that has been read. They stay readable. */
void input_release(const struct input *input, size_t offset, size_t size);

struct directory_entry {
    const char *name;
    bool is_plain; /* known to be a file or a folder, and no link, pipe or device */
};
typedef VEC(struct directory_entry) entry_list;

/* As the next. */
entry_list directory_entries(struct arena *arena, const char *path);
/* The sorted names in a folder, without "." and "..". Free the list; the arena has the names. */
string_list directory_names(struct arena *arena, const char *path);

#endif
