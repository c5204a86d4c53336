/* Without the resolver in the build, no binary is ever found. */
#include "data/symbols/symbols.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

__attribute__((weak)) Elf *symbols_elf(struct load *load, uint32_t module)
{
    return NULL;
}

__attribute__((weak)) bool symbols_linked_address(struct load *load, uint32_t module,
                                                  uint64_t file_offset, uint64_t *address)
{
    return false;
}

__attribute__((weak)) Dwarf_Frame *symbols_frame(struct load *load, uint32_t module,
                                                 uint64_t address)
{
    return NULL;
}

__attribute__((weak)) enum frame_base symbols_frame_base(struct load *load, uint32_t module,
                                                         uint64_t address)
{
    return FRAME_BASE_UNKNOWN;
}
