/* The DWARF line programs of a cubin, with NVIDIA's extension for inlining.
 *
 * libdw 0.188 does not relocate them, so that all kernels overlap, and it gives wrong call sites in
 * every sequence after the first. */
#ifndef HOTPANE_DATA_READERS_NCU_CUBIN_LINES_H
#define HOTPANE_DATA_READERS_NCU_CUBIN_LINES_H

#include "data/readers/ncu/cubin.h"

struct cubin_file {
    const char *directory; /* may be NULL */
    const char *name;
    uint64_t modified_at;
    uint64_t size;
};

/* Rows and files are counted from 1; 0 is none. Strings lie in the cubin. */
struct cubin_row {
    uint32_t section;
    uint32_t file;
    uint64_t offset;
    uint32_t line;
    uint32_t call_site;  /* an earlier row, if this one is in inlined code */
    uint32_t outermost;  /* the end of that chain: itself if it is not */
    bool is_end;         /* the first address after a sequence */
    const char *inlined; /* the linkage name of the inlined function */
};

struct cubin_lines {
    VEC(struct cubin_file) files;
    VEC(struct cubin_row) rows;
    index_list by_place;
    bool is_damaged; /* some of it was left out */
};

/* The cubin's symbols must have been read. A missing section gives an empty table. */
void cubin_lines_read(struct cubin_lines *table, const struct cubin *cubin,
                      const char *section_name);
void cubin_lines_free(struct cubin_lines *table);
/* The row of the instruction at `offset` in the function's section; NULL if it has none. */
const struct cubin_row *cubin_lines_find(const struct cubin_lines *table,
                                         const struct cubin_symbol *function, uint64_t offset);

#endif
