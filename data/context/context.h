/* One load, as the readers and the steps after them see it. data/load/ calls those. */
#ifndef HOTPANE_DATA_CONTEXT_CONTEXT_H
#define HOTPANE_DATA_CONTEXT_CONTEXT_H

#include <sys/stat.h>

#include "data/io/input.h"
#include "model/profile/profile.h"

struct path_mapping {
    const char *from;
    const char *to;
};

/* Must outlive the profiles that are loaded with it. */
struct load_options {
    string_list search_dirs;
    string_list source_search_dirs;
    VEC(struct path_mapping) path_maps;
    bool use_debuginfod;
    const char *scratch_root; /* see struct holdings */
    uint32_t jobs;            /* the most threads to use; 0 for the default */
    /* Called now and then, on the caller's thread, with a share from 0 to 1, or below 0 if unknown.
     * False cancels. */
    bool (*progress)(void *context, const char *step, double share);
    void *progress_context;
};

/* Gives instruction text to the locations of a physical function, and adds those never sampled. */
struct disassembler {
    void (*run)(void *context, uint32_t function);
    void *context;
};

/* It shares nothing with other loads. It is its profile's origin and lives as long, so what is
 * fetched on demand may keep it. */
struct load {
    struct profile *profile;
    const struct load_options *options;
    struct holdings holdings;
    struct error error;
    bool is_cancelled;
    uint32_t part_count; /* these two: of the recordings, while they are read */
    uint32_t parts_read;
    bool lacks_sources;      /* a result that is otherwise resolved needs its source text found */
    string_list origins;     /* each result as the user gave it, for looking beside it */
    string_list directories; /* results that are folders, unpacked, for looking inside them */
    VEC(struct disassembler) disassemblers; /* by module, up to the last that has one */
    struct number_map kernel_tasks; /* by Nsight Systems' interned name, which all ranks share */
    struct number_map changed_modules;
    struct number_map source_hashes; /* by file: of the text that passed its checks */
    const char *change;              /* see load_change */

    /* Made on first use, by sources/search.c and symbols/. */
    struct search *search;
    struct symbols *symbols;
    struct zebin_catalog *zebins;
};

/* With an empty profile. profile_free frees both. */
struct load *load_new(const struct load_options *options);

#define PROGRESS_STEP 4096

/* Cheap enough for every PROGRESS_STEP records; `total` may be 0. On false the user has cancelled,
 * or the disk is full, and the error is set: clean up and return false. */
bool load_progress(struct load *load, const char *step, uint64_t done, uint64_t total);
struct unpack_watcher load_unpacking_watcher(struct load *load);
/* Adds a gap if the input may not be whole. */
void load_note_doubt(struct load *load, const struct input *input);
/* The first that a module is offered stays. */
void load_offer_disassembler(struct load *load, uint32_t module, struct disassembler disassembler);
/* A disassembler asks before it touches a mapped file, which was as `seen` when it was loaded. If
 * it has changed, the module's instructions say so in place of their text. */
bool load_may_disassemble(struct load *load, uint32_t function, uint32_t module, const char *path,
                          const struct stat *seen);
/* The message for the last file that was not read on demand because it had changed, or NULL. */
const char *load_change(const struct profile *profile);

#endif
