/* Which tables a database has. To tell, SQLite would parse every definition, which in a small rank
 * costs more than its rows. The names lead the rows of the b-tree that starts on the first page. */
#include "data/io/cursor.h"
#include "data/io/database.h"
#include "model/base/text.h"

enum {
    FILE_HEADER_SIZE = 100,
    PAGE_SIZE_AT = 16,
    CHANGE_COUNT_AT = 24,
    PAGE_COUNT_AT = 28,
    PAGE_COUNT_CHANGE_AT = 92,
    LEAST_PAGE_SIZE = 512,
    INTERIOR_PAGE = 5,
    LEAF_PAGE = 13,
    CELL_COUNT_AT = 3,
    LAST_CHILD_AT = 8, /* where a leaf's header ends */
    FIRST_TEXT_TYPE = 13,
    PAGE_LIMIT = 4096, /* a real schema has a few dozen */
    CELL_LIMIT = 100000,
    NAME_LIMIT = 256,
};

static uint64_t take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (int i = 0; i < 8; i++) {
        const uint8_t byte = cursor_byte(cursor);
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
    }
    return value << 8 | cursor_byte(cursor);
}

/* Leaves out zeroes, so that ASCII in UTF-16 reads the same. */
static void take_text(struct cursor *header, struct cursor *body, char text[NAME_LIMIT])
{
    const struct cursor bytes = cursor_take(body, (take_varint(header) - FIRST_TEXT_TYPE) / 2);
    size_t length = 0;
    for (size_t i = 0; i < bytes.left && length + 1 < NAME_LIMIT; i++)
        if (bytes.at[i])
            text[length++] = (char)bytes.at[i];
    text[length] = '\0';
}

static void add_name(struct cursor cell, struct text *names)
{
    take_varint(&cell); /* the row's size and id */
    take_varint(&cell);
    struct cursor header = cell;
    cursor_skip(&cell, take_varint(&header));
    char text[NAME_LIMIT];
    take_text(&header, &cell, text);
    if (!string_equal(text, "table") && !string_equal(text, "view"))
        return;
    take_text(&header, &cell, text);
    text_add(names, text);
    text_add_char(names, '\n');
}

/* SQLite opens no such file. The number of pages holds only if it is as new as the last change. */
static bool is_cut_short(struct cursor file, uint64_t page_size)
{
    return cursor_peek(file, CHANGE_COUNT_AT, 4) == cursor_peek(file, PAGE_COUNT_CHANGE_AT, 4) &&
           cursor_peek(file, PAGE_COUNT_AT, 4) * page_size >= file.left + page_size;
}

/* Of tables and views, each between two newlines. */
static void list_names(const struct input *input, struct text *names)
{
    const struct cursor file = {input->data, input->size, true};
    const uint64_t stated_size = cursor_peek(file, PAGE_SIZE_AT, 2);
    const uint64_t page_size = stated_size == 1 ? UINT16_MAX + 1 : stated_size;
    index_list pages = {0};
    if (!is_cut_short(file, page_size))
        VEC_PUSH(&pages, 1);
    text_add_char(names, '\n');
    /* Damage can make cells overlap, and pages form a loop. */
    size_t cells_left = CELL_LIMIT;
    for (uint32_t i = 0; i < pages.count && i < PAGE_LIMIT && page_size >= LEAST_PAGE_SIZE; i++) {
        struct cursor rest = cursor_from(file, (pages.at[i] - 1) * page_size);
        const struct cursor page = cursor_take(&rest, page_size);
        const struct cursor header = cursor_from(page, pages.at[i] == 1 ? FILE_HEADER_SIZE : 0);
        const uint64_t kind = cursor_peek(header, 0, 1);
        if (kind != INTERIOR_PAGE && kind != LEAF_PAGE)
            continue;
        struct cursor offsets = cursor_from(header, LAST_CHILD_AT);
        if (kind == INTERIOR_PAGE)
            VEC_PUSH(&pages, cursor_u32(&offsets));
        const size_t count = MIN(cursor_peek(header, CELL_COUNT_AT, 2), cells_left);
        cells_left -= count;
        for (size_t k = 0; k < count && pages.count <= PAGE_LIMIT; k++) {
            struct cursor cell = cursor_from(page, cursor_fixed(&offsets, 2));
            if (kind == LEAF_PAGE)
                add_name(cell, names);
            else
                VEC_PUSH(&pages, cursor_u32(&cell));
        }
    }
    VEC_FREE(&pages);
}

bool database_input_has(const struct input *input, const char *table)
{
    if (!database_recognises(input))
        return false;
    struct input_memory *memory = input_memory_of(input);
    struct text names = {0};
    struct text wanted = {0};
    if (!memory || !memory->tables)
        list_names(input, &names);
    if (memory && !memory->tables)
        memory->tables = arena_string(&input->holdings->arena, names.bytes);
    text_printf(&wanted, "\n%s\n", table);
    const bool found = strcasestr(memory ? memory->tables : text_string(&names), wanted.bytes);
    text_free(&names);
    text_free(&wanted);
    return found;
}
