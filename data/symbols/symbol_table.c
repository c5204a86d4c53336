#include "data/symbols/symbol_table.h"

#include "data/context/names.h"
#include "model/base/text.h"
#include "model/profile/builder.h"
#include "model/text/spelling.h"

static bool names_code(const GElf_Sym *entry, const char *name)
{
    const int type = GELF_ST_TYPE(entry->st_info);
    if (!name || !*name || entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
        return false;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    /* Hand-written assembly often has plain labels. Hidden ones and Arm's "$x" are annotations. */
    return type == STT_NOTYPE && name[0] != '$' && name[0] != '.' &&
           GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section,
                        const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    const uint32_t first = table->symbols.count;
    const char *source = NULL;
    bool has_local_functions = false;
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
        const uint8_t binding = GELF_ST_BIND(entry.st_info);
        GElf_Shdr home;
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            source = name;
        if (!names_code(&entry, name) || !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        has_local_functions |= binding == STB_LOCAL;
        const uint64_t end =
            entry.st_size ? entry.st_value + entry.st_size : home.sh_addr + home.sh_size;
        VEC_PUSH(&table->symbols,
                 (struct symbol){name, binding == STB_LOCAL ? source : NULL, entry.st_value, end,
                                 binding, entry.st_size != 0, .order = table->symbols.count});
    }
    /* With the local symbols gone, what follows a label may be any function. */
    for (uint32_t i = first; i < table->symbols.count && !has_local_functions; i++)
        if (!table->symbols.at[i].is_sized)
            table->symbols.at[i].end = table->symbols.at[i].start;
}

void symbol_table_add(struct symbol_table *table, Elf *elf)
{
    static const GElf_Word types[] = {SHT_SYMTAB, SHT_DYNSYM};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
            GElf_Shdr header;
            if (!gelf_getshdr(section, &header) || header.sh_type != types[i])
                continue;
            table->has_symtab |= header.sh_type == SHT_SYMTAB;
            add_section(table, elf, section, &header);
        }
    }
}

ORDER(by_address, struct symbol, RISING(start), FALLING(is_sized), FALLING(end), RISING(order))

uint32_t symbol_table_alias_count(const struct symbol_table *table, const struct symbol *first)
{
    const struct symbol *end = VEC_END(&table->symbols);
    uint32_t count = 1;
    while (first + count < end && first[count].start == first->start)
        count++;
    return count;
}

static void index_symbols(struct symbol_table *table)
{
    VEC_SORT(&table->symbols, by_address, NULL);
    table->ranges.count = 0;
    uint64_t covered = 0;
    for (uint32_t i = 0, next = 0; i < table->symbols.count; i = next) {
        struct symbol *symbol = &table->symbols.at[i];
        next = i + symbol_table_alias_count(table, symbol);
        if (symbol->is_sized)
            covered = MAX(covered, symbol->end);
        else if (symbol->start < covered)
            continue; /* a label inside a function */
        else if (next < table->symbols.count)
            symbol->end = MIN(symbol->end, table->symbols.at[next].start);
        ranges_add(&table->ranges, symbol->start, symbol->end, i);
    }
    ranges_order(&table->ranges);
}

void symbol_table_finish(struct symbol_table *table, Elf *code)
{
    index_symbols(table);
    symbol_table_add_stubs(table, code);
    index_symbols(table);
}

void symbol_table_free(struct symbol_table *table)
{
    VEC_FREE(&table->symbols);
    VEC_FREE(&table->ranges);
    bytes_map_free(&table->name_counts);
    arena_free(&table->arena);
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct address_range *range = ranges_first(&table->ranges, address);
    return range ? &table->symbols.at[range->owner] : NULL;
}

const char *symbol_display_name(struct profile *profile, const char *name)
{
    /* The demangler takes neither "@plt" nor a version. */
    const char *suffix = strchr(name, '@');
    if (!suffix || !symbol_is_mangled(name))
        return demangle(profile, name);
    const char *bare =
        demangle(profile, profile_intern_bytes(profile, name, (size_t)(suffix - name)));
    return string_equal(suffix, "@plt") ? profile_printf(profile, "%s@plt", bare) : bare;
}

static bool is_preferred(struct profile *profile, const struct symbol *a, const struct symbol *b)
{
    if (a->is_sized != b->is_sized)
        return a->is_sized;
    if ((a->binding == STB_WEAK) != (b->binding == STB_WEAK))
        return b->binding == STB_WEAK;
    if ((a->binding == STB_GLOBAL) != (b->binding == STB_GLOBAL))
        return a->binding == STB_GLOBAL;
    const char *first = symbol_display_name(profile, a->name);
    const char *second = symbol_display_name(profile, b->name);
    if (strspn(first, "_") != strspn(second, "_"))
        return strspn(first, "_") < strspn(second, "_");
    return strlen(first) > strlen(second);
}

const struct symbol *symbol_table_choose(const struct symbol_table *table, struct profile *profile,
                                         const struct symbol *first)
{
    const struct symbol *best = first;
    for (uint32_t i = 1, count = symbol_table_alias_count(table, first); i < count; i++)
        if (is_preferred(profile, &first[i], best))
            best = &first[i];
    return best;
}

bool symbol_table_has_namesake(struct symbol_table *table, const struct symbol *symbol)
{
    if (!table->name_counts.count) {
        for (uint32_t i = 0; i < table->symbols.count; i++) {
            const char *name = table->symbols.at[i].name;
            ++*bytes_map_slot(&table->name_counts, name, strlen(name));
        }
    }
    return bytes_map_get(&table->name_counts, symbol->name, strlen(symbol->name)) > 1;
}
