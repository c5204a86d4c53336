/* What readers need from a module to walk stacks. */
#include <dwarf.h>

#include "data/symbols/binary.h"
#include "data/symbols/symbols.h"

/* DWARF's numbers on x86-64. */
enum {
    REGISTER_RBP = 6,
    REGISTER_RSP = 7,
    RETURN_ADDRESS_SIZE = 8,
};

Elf *symbols_elf(struct load *load, uint32_t module)
{
    const struct elf_file *file = binary_of(load, module)->code.file;
    return file ? file->elf : NULL;
}

bool symbols_linked_address(struct load *load, uint32_t module, uint64_t file_offset,
                            uint64_t *address)
{
    Elf *elf = symbols_elf(load, module);
    return elf && elf_address_of_offset(elf, file_offset, address);
}

/* To be freed. */
static Dwarf_Frame *read_frame(struct binary *binary, uint64_t address)
{
    if (!binary->has_looked_for_cfi)
        binary->cfi = dwarf_getcfi_elf(binary->code.file->elf);
    binary->has_looked_for_cfi = true;
    Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(binary->cfi, address, &frame) == 0)
        return frame;
    binary_prepare(binary);
    Dwarf_CFI *debug_frames = dwarf_getcfi(binary->dwarf_file->dwarf);
    return dwarf_cfi_addrframe(debug_frames, address, &frame) == 0 ? frame : NULL;
}

Dwarf_Frame *symbols_frame(struct load *load, uint32_t module, uint64_t address)
{
    struct binary *binary = binary_of(load, module);
    if (!binary->code.file)
        return NULL;
    uint32_t *known = number_map_slot(&binary->frame_by_address, address);
    if (!*known) {
        Dwarf_Frame *frame = read_frame(binary, address);
        *known = VEC_PUSH(&binary->frames, frame) + 1;
    }
    return binary->frames.at[*known - 1];
}

/* By the rules at one address alone. */
static enum frame_base base_of_rule(Dwarf_Frame *frame)
{
    Dwarf_Op *rule = NULL;
    size_t count = 0;
    if (!frame || dwarf_frame_cfa(frame, &rule, &count) != 0 || !count)
        return FRAME_BASE_UNKNOWN;
    const bool is_plain = rule->atom == DW_OP_bregx;
    if (rule->atom == DW_OP_breg0 + REGISTER_RBP || (is_plain && rule->number == REGISTER_RBP))
        return FRAME_BASE_POINTER;
    if (is_plain && rule->number == REGISTER_RSP && rule->number2 == RETURN_ADDRESS_SIZE)
        return FRAME_BASE_LEAF;
    return FRAME_BASE_OMITTED;
}

static enum frame_base base_of_function(struct binary *binary, const struct symbol *symbol)
{
    enum frame_base base = FRAME_BASE_LEAF;
    for (uint64_t address = symbol->start; address < symbol->end && !symbol->is_stub;) {
        Dwarf_Frame *frame = read_frame(binary, address);
        const enum frame_base here = base_of_rule(frame);
        Dwarf_Addr end = 0;
        dwarf_frame_info(frame, NULL, &end, NULL);
        free(frame);
        if (here == FRAME_BASE_POINTER)
            return FRAME_BASE_EDGE;
        if (here == FRAME_BASE_OMITTED)
            base = here;
        if (end <= address)
            break;
        address = end;
    }
    return symbol->is_stub ? FRAME_BASE_EDGE : base;
}

enum frame_base symbols_frame_base(struct load *load, uint32_t module, uint64_t address)
{
    struct binary *binary = binary_of(load, module);
    /* On Arm, gcc's rules go by the stack pointer even where it keeps a frame pointer. */
    if (!binary->code.file || elf_machine(binary->code.file->elf) != EM_X86_64)
        return FRAME_BASE_UNKNOWN;
    Dwarf_Frame *frame = read_frame(binary, address);
    const enum frame_base here = base_of_rule(frame);
    free(frame);
    if (here == FRAME_BASE_UNKNOWN || here == FRAME_BASE_POINTER)
        return here;
    binary_prepare(binary);
    struct symbol *symbol = symbol_table_find(&binary->symbols, address);
    if (!symbol)
        return here;
    if (!symbol->frame_base)
        symbol->frame_base = (uint8_t)base_of_function(binary, symbol);
    return symbol->frame_base;
}
