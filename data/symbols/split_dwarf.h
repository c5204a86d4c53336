/* The .dwo file of a unit built with -gsplit-dwarf.
 *
 * libdw 0.188 joins a skeleton only to a file at its recorded path, and cannot be handed another.
 * So the file is opened on its own, and the addresses that it leaves to the skeleton are read here.
 */
#ifndef HOTPANE_DATA_SYMBOLS_SPLIT_DWARF_H
#define HOTPANE_DATA_SYMBOLS_SPLIT_DWARF_H

#include "data/symbols/elf_file.h"
#include "data/symbols/ranges.h"

struct split_unit {
    struct elf_file *file;
    Dwarf_Die root;
    uint8_t address_size;
    uint8_t offset_size;
    uint64_t base_address;
    struct cursor entries;
    struct cursor addresses;
    struct cursor range_lists; /* DWARF 5: the split file's */
    struct cursor old_ranges;  /* DWARF 4: the binary's */
};

/* The recorded path of the skeleton's split file; NULL if the unit is whole. */
const char *split_dwarf_path(struct profile *profile, Dwarf_Die *skeleton);
/* NULL, or why the file at `path` is not the skeleton's. Close `split->file` when done. */
const char *split_dwarf_open(struct profile *profile, struct split_unit *split, Dwarf_Die *skeleton,
                             const char *path);
void split_dwarf_add_ranges(const struct split_unit *split, Dwarf_Die *die, range_list *ranges,
                            uint32_t owner);

#endif
