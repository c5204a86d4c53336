/* Names the stubs through which a module calls other modules, as "memcpy@plt".
 *
 * Linkers order them differently and split them over several sections, so each stub is decoded to
 * the slot that it jumps through, and named by that slot's relocation. */
#include "data/symbols/elf_file.h"
#include "data/symbols/symbol_table.h"

struct slot_names {
    struct number_map by_address;
    string_list names; /* row 0 is none */
};

static const char *target_name(const struct symbol_table *table, Elf *elf, const GElf_Shdr *header,
                               const GElf_Rela *relocation)
{
    const int index = (int)GELF_R_SYM(relocation->r_info);
    if (!index) {
        const struct symbol *resolver = symbol_table_find(table, (uint64_t)relocation->r_addend);
        const char *name = resolver ? resolver->name : NULL;
        /* Of an indirect function's aliases, the exported one is what the source calls. */
        for (uint32_t i = resolver ? symbol_table_alias_count(table, resolver) : 0; i--;)
            if (resolver[i].binding != STB_LOCAL)
                name = resolver[i].name;
        return resolver && resolver->start == (uint64_t)relocation->r_addend ? name : NULL;
    }
    Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
    GElf_Shdr symbols_header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &symbols_header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), index, &symbol))
        return NULL;
    return elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
}

static void name_slots(struct slot_names *slots, const struct symbol_table *table, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            const uint64_t type = GELF_R_TYPE(relocation.r_info);
            /* The two machines' numbers do not overlap. */
            if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT &&
                type != R_X86_64_IRELATIVE && type != R_AARCH64_JUMP_SLOT &&
                type != R_AARCH64_IRELATIVE)
                continue;
            const char *name = target_name(table, elf, &header, &relocation);
            if (name)
                *number_map_slot(&slots->by_address, relocation.r_offset) =
                    VEC_PUSH(&slots->names, name);
        }
    }
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t x86_slot(struct cursor stub, uint64_t address)
{
    const size_t size = stub.left;
    if (stub.left >= 4 && memcmp(stub.at, "\xf3\x0f\x1e\xfa", 4) == 0)
        cursor_skip(&stub, 4);
    if (stub.left && stub.at[0] == 0xf2)
        cursor_skip(&stub, 1);
    if (cursor_fixed(&stub, 2) != 0x25ff)
        return 0;
    const int64_t distance = (int32_t)cursor_fixed(&stub, 4);
    return address + (size - stub.left) + (uint64_t)distance;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm_slot(struct cursor stub, uint64_t address)
{
    const uint64_t adrp = cursor_fixed(&stub, 4);
    const uint64_t load = cursor_fixed(&stub, 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    const uint64_t pages = (adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3);
    const uint64_t sign = (uint64_t)1 << 20;
    return (((address >> 12) + (pages ^ sign) - sign) << 12) + (load >> 10 & 0xfff) * 8;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section,
                        const struct slot_names *slots)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return;
    const uint16_t machine = elf_machine(elf);
    struct cursor bytes = elf_section_bytes(elf, section);
    /* A static program's stubs are a jump and a two-byte nop, with no entry size stated. */
    const bool is_short =
        header.sh_entsize == 8 || (machine == EM_X86_64 && bytes.left >= 8 && bytes.at[0] == 0xff &&
                                   bytes.at[6] == 0x66 && bytes.at[7] == 0x90);
    const uint64_t size = is_short ? 8 : 16;
    for (uint64_t address = header.sh_addr; bytes.left; address += size) {
        const struct cursor stub = cursor_take(&bytes, size);
        const uint64_t slot = machine == EM_X86_64    ? x86_slot(stub, address)
                              : machine == EM_AARCH64 ? arm_slot(stub, address)
                                                      : 0;
        const uint32_t target = slot ? number_map_get(&slots->by_address, slot) : 0;
        const char *callee = slots->names.at[target];
        const char *name =
            callee ? arena_printf(&table->arena, "%.*s@plt", (int)strcspn(callee, "@"), callee)
                   : ".plt";
        VEC_PUSH(&table->symbols,
                 (struct symbol){name, NULL, address, address + size, STB_GLOBAL, .is_sized = true,
                                 .is_stub = true, .order = table->symbols.count});
    }
}

void symbol_table_add_stubs(struct symbol_table *table, Elf *code)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct slot_names slots = {0};
    VEC_PUSH(&slots.names, NULL);
    name_slots(&slots, table, code);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        add_section(table, code, elf_section_named(code, sections[i]), &slots);
    number_map_free(&slots.by_address);
    VEC_FREE(&slots.names);
}
