/* One Intel GPU binary in memory: its kernels' code, its symbols and its DWARF. */
#ifndef HOTPANE_DATA_SYMBOLS_ZEBIN_IMAGE_H
#define HOTPANE_DATA_SYMBOLS_ZEBIN_IMAGE_H

#include <elfutils/libdw.h>

#include "model/base/alloc.h"

#define ZEBIN_CODE_PREFIX ".text."
/* Holds the functions that several kernels call and that were not inlined. */
#define ZEBIN_SHARED_CODE "Intel_Symbol_Table_Void_Program"

struct zebin_section {
    const char *name; /* never NULL */
    uint32_t type;
    uint32_t link;
    uint32_t info;
    const uint8_t *bytes;
    size_t size;     /* 0 if it does not lie within the file */
    uint8_t *starts; /* of code, made on first use: whether each 8 bytes begin an instruction */
};

struct zebin_symbol {
    const char *name;
    uint32_t section;
    uint64_t offset;
    uint64_t size;
};

/* Points into the bytes that it was opened on, which may have any alignment. */
struct zebin_image {
    const uint8_t *bytes;
    size_t size;          /* as far as its sections reach */
    bool is_patch_tokens; /* the container that came before zebin; its lines are not read */
    VEC(struct zebin_section) sections;

    VEC(struct zebin_symbol) functions; /* made on first use */
    bool has_read_functions;
    uint8_t *relocated;
    Elf *elf;
    Dwarf *dwarf;
};

/* Reads the section table of any little-endian ELF64 file, a host's too. */
bool zebin_image_open(struct zebin_image *image, const uint8_t *bytes, size_t size);
void zebin_image_close(struct zebin_image *image);

/* NULL if there is none. */
const struct zebin_section *zebin_image_section(const struct zebin_image *image, const char *name);
bool zebin_image_starts_instruction(struct zebin_image *image, uint32_t section, uint64_t offset);
/* The symbol of the function that holds the offset; NULL if none does. */
const char *zebin_image_function(struct zebin_image *image, uint32_t section, uint64_t offset);

/* Every kernel is linked at address 0, so this moves each to its own zebin_address. NULL if there
 * is no DWARF that libdw can open. */
Dwarf *zebin_image_dwarf(struct zebin_image *image);

static inline uint64_t zebin_address(uint32_t section, uint64_t offset)
{
    return ((uint64_t)section << 32) + offset;
}

#endif
