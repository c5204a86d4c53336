/* The Intel GPU binaries within reach of a load, by the kernels that they define. Each place is
 * read once, however many ranks ask. */
#ifndef HOTPANE_DATA_SYMBOLS_ZEBIN_CATALOG_H
#define HOTPANE_DATA_SYMBOLS_ZEBIN_CATALOG_H

#include "data/sources/search.h"
#include "data/symbols/zebin_image.h"

struct zebin_binary {
    const char *path;
    enum search_place place;
    struct zebin_image image;
    const char *options; /* the compiler's; NULL if none are recorded */
    bool is_unoptimised;
    bool has_shared_code;

    /* Made on first use. */
    uint32_t module;
    struct dwarf_index *index;
    struct dwarf_index *trial_index; /* over the catalog's `trials` */
};

/* A kernel's code in one binary. */
struct zebin_kernel {
    uint32_t binary;
    uint32_t section;
    uint32_t next; /* the same kernel in a binary found earlier */
};

struct zebin_catalog {
    struct load *load;
    VEC(struct zebin_binary) binaries;
    VEC(struct zebin_kernel) kernels; /* row 0 is none */
    struct bytes_map kernels_by_name;
    bool has_read[PLACE_COUNT];
    string_list remarks; /* on files that came close to being of use */
    /* Takes the names met while binaries are indexed and compared, so that the user's has none. */
    struct profile *trials;
};

/* It lives as long as the profile. */
struct zebin_catalog *zebin_catalog_of(struct load *load);
/* False if the user cancelled. */
bool zebin_catalog_read(struct zebin_catalog *catalog, enum search_place place);
/* The head of the list of this kernel's code in the places read so far. */
uint32_t zebin_catalog_find(const struct zebin_catalog *catalog, const char *kernel_name);

#endif
