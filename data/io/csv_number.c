/* The figures in a table. 1,234 and 1.234 can each be read in two ways, so such a cell follows the
 * decimal mark that other cells prove: those of its column first, then those of the whole table. */
#include <stdio.h>
#include <strings.h>

#include "data/io/csv_state.h"
#include "data/io/number.h"

enum {
    PROOF_ROWS = 5000,
    PLAIN_DIGITS = 19
};
enum marks {
    MARK_POINT = 1,
    MARK_COMMA = 2,
    MARK_EITHER = MARK_POINT | MARK_COMMA
};

bool csv_is_absent(const char *text)
{
    static const char *const words[] = {"", "-", "N/A", "#N/A", "NA", "null", "NaN", "-NaN"};
    for (size_t i = 0; text && !isdigit((unsigned char)*text) && i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return !text;
}

/* The marks with which `text` is a number. */
static uint8_t possible_marks(const char *text)
{
    double ignored = 0;
    return (uint8_t)((number_parse(text, '.', &ignored) != NUMBER_INVALID ? MARK_POINT : 0) |
                     (number_parse(text, ',', &ignored) != NUMBER_INVALID ? MARK_COMMA : 0));
}

/* What a cell proves, leaving aside a unit such as s or % after it. */
static uint8_t proven_mark(const char *cell)
{
    char figure[64] = "";
    size_t length = strlen(cell);
    while (length && strchr("smun% ", cell[length - 1]))
        length--;
    if (length < sizeof figure)
        snprintf(figure, sizeof figure, "%.*s", (int)length, cell);
    const uint8_t marks = possible_marks(figure);
    return marks == MARK_EITHER ? 0 : marks;
}

static const uint8_t *proven_marks(const struct csv *csv)
{
    struct csv_state *state = csv->state;
    if (state->proven_marks)
        return state->proven_marks;
    const uint32_t columns = csv->header.count;
    uint8_t *marks = state->proven_marks = arena_alloc(&state->arena, (size_t)columns + 1);
    static const char *const first_line[] = {NULL};
    struct csv again;
    struct error ignored;
    csv_open(&again, csv->input, csv->header_offset, state->end - csv->header_offset, first_line,
             &ignored);
    csv_set_delim(&again.state->parser, (unsigned char)csv->delimiter);
    for (int row = 0; row < PROOF_ROWS && csv_next(&again); row++)
        for (uint32_t i = 0; i < MIN(columns, again.cells.count); i++) {
            marks[i] |= proven_mark(again.cells.at[i]);
            marks[columns] |= marks[i];
        }
    csv_close(&again);
    return marks;
}

/* The decimal mark to read `text` with; 0 if nothing tells. */
static char choose_mark(const struct csv *csv, int column, const char *text, bool is_whole)
{
    if (csv->decimal_mark)
        return csv->decimal_mark;
    const char *separator = strpbrk(text, ".,");
    uint8_t marks = separator ? possible_marks(text) : MARK_POINT;
    if (marks != MARK_EITHER)
        return marks == MARK_COMMA ? ',' : '.';
    const uint8_t *proven = proven_marks(csv);
    const bool has_own = (uint32_t)column < csv->header.count && proven[column];
    marks = proven[has_own ? (uint32_t)column : csv->header.count];
    if (marks == MARK_POINT || marks == MARK_COMMA)
        return marks == MARK_COMMA ? ',' : '.';
    if (is_whole && !string_ends_with(text, "000"))
        return *separator == ',' ? '.' : ',';
    /* Profilers write a point. Only semicolons hint at a spreadsheet that groups with one. */
    return *separator == '.' && csv->delimiter != ';' ? '.' : '\0';
}

static bool fail(struct csv *csv, int column, const char *text, const char *fault)
{
    const bool is_named = (uint32_t)column < csv->header.count;
    return csv_fail(csv, "\"%.60s\" in column \"%.80s\" %s", text,
                    is_named ? csv->header.at[column] : "", fault);
}

static bool check(struct csv *csv, int column, const char *text, enum number_status status)
{
    static const char *const faults[] = {
        [NUMBER_INVALID] = "is not a number. Correct the cell, or export the file again.",
        [NUMBER_FRACTION] = "is not a whole number. Correct the cell, or export the file again.",
        [NUMBER_ROUNDED] = "has been rounded, probably by a spreadsheet. Open the profiler's file.",
        [NUMBER_OUT_OF_RANGE] = "is out of range. Correct the cell, or export the file again.",
    };
    return status == NUMBER_OK || fail(csv, column, text, faults[status]);
}

static bool fail_as_ambiguous(struct csv *csv, int column, const char *text)
{
    return fail(csv, column, text,
                "could have a decimal mark or a thousands separator. Save the file with a decimal "
                "point and no separators, or open the profiler's own file.");
}

bool csv_number_from(struct csv *csv, int column, const char *text, double *value)
{
    if (csv_is_absent(text))
        return false;
    const char mark = choose_mark(csv, column, text, false);
    return mark ? check(csv, column, text, number_parse(text, mark, value))
                : fail_as_ambiguous(csv, column, text);
}

bool csv_number(struct csv *csv, int column, double *value)
{
    return csv_number_from(csv, column, csv_text(csv, column), value);
}

static bool read_whole(struct csv *csv, int column, uint64_t *magnitude, bool *is_negative)
{
    const char *text = csv_text(csv, column);
    if (!text)
        return false;
    /* Nearly every cell of a large trace is plain digits. */
    size_t length = 0;
    uint64_t sum = 0;
    while (length < PLAIN_DIGITS && text[length] >= '0' && text[length] <= '9')
        sum = sum * 10 + (uint64_t)(text[length++] - '0');
    *magnitude = sum;
    if (!text[length])
        return true;
    if (csv_is_absent(text))
        return false;
    const char mark = choose_mark(csv, column, text, true);
    return mark ? check(csv, column, text, number_parse_whole(text, mark, magnitude, is_negative))
                : fail_as_ambiguous(csv, column, text);
}

bool csv_unsigned(struct csv *csv, int column, uint64_t *value)
{
    uint64_t magnitude = 0;
    bool is_negative = false;
    if (!read_whole(csv, column, &magnitude, &is_negative))
        return false;
    if (is_negative && magnitude)
        return check(csv, column, csv_text(csv, column), NUMBER_OUT_OF_RANGE);
    *value = magnitude;
    return true;
}
