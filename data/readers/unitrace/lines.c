#include "data/readers/unitrace/lines.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#define DELIMITERS ",;\t|"

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool has_at(const struct lines *lines, size_t offset, const char *text)
{
    const size_t length = strlen(text);
    return offset + length <= lines->length && strncasecmp(lines->at + offset, text, length) == 0;
}

const char *lines_find(const struct lines *lines, const char *text)
{
    const int first = tolower((unsigned char)*text);
    for (size_t i = 0; i < lines->length; i++)
        if (tolower((unsigned char)lines->at[i]) == first && has_at(lines, i, text))
            return lines->at + i;
    return NULL;
}

static bool has_first_cell(const struct lines *lines, size_t start, const char *name)
{
    if (!has_at(lines, start, name))
        return false;
    size_t at = start + strlen(name);
    while (at < lines->length && is_one_of(lines->at[at], "\" "))
        at++;
    return at < lines->length && is_one_of(lines->at[at], DELIMITERS);
}

static enum line_kind header_kind(const struct lines *lines, size_t start)
{
    static const char *const first_cells[] = {"Kernel", "Source", "GpuTime[ns]", "SubDeviceId",
                                              "Function"};
    static const struct {
        const char *first_cell; /* NULL for any */
        const char *columns[2];
        enum line_kind kind;
    } headers[] = {
        {"Kernel", {"IP[Address]", "[Events]"}, LINE_STALLS_HEADER},
        {"Source", {"Offset", "[Events]"}, LINE_STALLS_HEADER},
        {NULL, {"GpuTime[ns]", "GpuTime[ns]"}, LINE_COUNTERS_HEADER},
        {"Kernel", {"Calls", "Time (ns)"}, LINE_TIMING_HEADER},
        {"Kernel", {"Spill Memory", "Per Thread"}, LINE_PROPERTIES_HEADER},
        {"Kernel", {"Pid", "KernelId"}, LINE_KERNEL_HEADER},
        {"Kernel", {"GlobalInstanceId", "GlobalInstanceId"}, LINE_KERNEL_HEADER},
        {"Kernel", {"Active[Events]", "Stall[Events]"}, LINE_STALLS_HEADER},
        {NULL, {"Calls", "(ns)"}, LINE_FOREIGN_HEADER},
    };
    const char *first_cell = NULL;
    for (size_t i = 0; i < COUNT_OF(first_cells) && !first_cell; i++)
        if (has_first_cell(lines, start, first_cells[i]))
            first_cell = first_cells[i];
    for (size_t i = 0; first_cell && i < COUNT_OF(headers); i++)
        if ((!headers[i].first_cell || string_equal(first_cell, headers[i].first_cell)) &&
            lines_find(lines, headers[i].columns[0]) && lines_find(lines, headers[i].columns[1]))
            return headers[i].kind;
    return LINE_OTHER;
}

static enum line_kind message_kind(const struct lines *lines)
{
    if (!has_at(lines, 0, "[INFO]") && !has_at(lines, 0, "[WARNING]") &&
        !has_at(lines, 0, "[ERROR]"))
        return LINE_OTHER;
    if (lines_find(lines, "perf_stream_paranoid") || lines_find(lines, "observation_paranoid"))
        return LINE_DENIED;
    return lines_find(lines, "Metric samples dropped") ? LINE_DROPPED : LINE_OTHER;
}

static enum line_kind classify(const struct lines *lines)
{
    static const char timeline_end[] = " (end)";
    size_t start = 0;
    while (start < lines->length && is_one_of(lines->at[start], "\" " DELIMITERS))
        start++;
    if (start == lines->length)
        return LINE_EMPTY;
    if (lines->length > UNITRACE_LINE_LIMIT)
        return LINE_OTHER;
    if (has_at(lines, start, "== ") || has_at(lines, start, "=== "))
        return LINE_BANNER;
    if (has_at(lines, start, "Total Execution Time (ns)") ||
        has_at(lines, start, "Total Device Time"))
        return LINE_TOTAL;
    if (lines->length > strlen(timeline_end) &&
        has_at(lines, lines->length - strlen(timeline_end), timeline_end) &&
        memmem(lines->at, lines->length, " (append) ", strlen(" (append) ")))
        return LINE_TIMELINE;
    return lines->at[0] == '[' ? message_kind(lines) : header_kind(lines, start);
}

bool lines_next(struct lines *lines)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const struct input *input = lines->input;
    if (!lines->next && input_starts_with(input, byte_order_mark, strlen(byte_order_mark)))
        lines->next = strlen(byte_order_mark);
    if (lines->next >= input->size)
        return false;
    const char *at = (const char *)input->data + lines->next;
    const char *newline = memchr(at, '\n', input->size - lines->next);
    const char *end = newline ? newline : (const char *)input->data + input->size;
    lines->next += (size_t)(end - at) + 1;
    lines->number++;
    while (at < end && *at == ' ')
        at++;
    while (end > at && is_one_of(end[-1], " \r"))
        end--;
    lines->at = at;
    lines->length = (size_t)(end - at);
    lines->kind = classify(lines);
    return true;
}

bool lines_is_last(const struct lines *lines)
{
    return lines->next >= lines->input->size;
}

char lines_delimiter(const struct lines *lines)
{
    for (size_t i = 0; i < lines->length; i++)
        if (is_one_of(lines->at[i], DELIMITERS))
            return lines->at[i];
    return ',';
}

/* Unquotes and trims one cell in place. Returns its delimiter, or `end`. */
static char *take_cell(char *at, const char *end, char delimiter, const char **cell)
{
    while (at < end && *at == ' ')
        at++;
    char *start = at;
    char *out = at;
    if (at < end && *at == '"') {
        for (at++; at < end; at++) {
            if (*at == '"' && (++at == end || *at != '"'))
                break;
            *out++ = *at;
        }
    }
    while (at < end && *at != delimiter)
        *out++ = *at++;
    while (out > start && out[-1] == ' ')
        out--;
    *out = '\0';
    *cell = start + strspn(start, " ");
    return at;
}

void lines_split(struct lines *lines, char delimiter)
{
    lines->cells.count = 0;
    lines->cell_ends.count = 0;
    if (!lines->length || lines->length > UNITRACE_LINE_LIMIT)
        return;
    text_truncate(&lines->cell_text, 0);
    text_add_bytes(&lines->cell_text, lines->at, lines->length);
    char *text = lines->cell_text.bytes;
    for (char *at = text; at < text + lines->length; at++) {
        const char *cell = NULL;
        at = take_cell(at, text + lines->length, delimiter, &cell);
        VEC_PUSH(&lines->cells, cell);
        VEC_PUSH(&lines->cell_ends, (uint32_t)(at - text));
    }
    while (lines->cells.count && !*lines->cells.at[lines->cells.count - 1])
        lines->cells.count--;
}

void lines_free(struct lines *lines)
{
    VEC_FREE(&lines->cells);
    VEC_FREE(&lines->cell_ends);
    text_free(&lines->cell_text);
}

bool cell_whole(const char *cell, int base, uint64_t *value)
{
    if (!cell || !isxdigit((unsigned char)*cell))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoull(cell, &end, base);
    return !errno && !*end;
}

bool cell_real(const char *cell, double *value)
{
    char digits[64];
    const size_t length = cell ? strlen(cell) : 0;
    if (!length || length >= sizeof digits)
        return false;
    memcpy(digits, cell, length + 1);
    char *comma = strchr(digits, ',');
    if (comma)
        *comma = '.';
    char *end = NULL;
    *value = strtod(digits, &end);
    return !*end;
}
