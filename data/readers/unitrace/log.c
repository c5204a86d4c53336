#include "data/readers/unitrace/log.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#define DELIMITERS ",;\t|"

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool has_at(const struct log_line *line, size_t offset, const char *text)
{
    const size_t length = strlen(text);
    return offset + length <= line->length && strncasecmp(line->at + offset, text, length) == 0;
}

const char *log_find(const struct log_line *line, const char *text)
{
    const int first = tolower((unsigned char)*text);
    for (size_t i = 0; i < line->length; i++)
        if (tolower((unsigned char)line->at[i]) == first && has_at(line, i, text))
            return line->at + i;
    return NULL;
}

static bool has_first_cell(const struct log_line *line, size_t start, const char *name)
{
    if (!has_at(line, start, name))
        return false;
    size_t at = start + strlen(name);
    while (at < line->length && is_one_of(line->at[at], "\" "))
        at++;
    return at < line->length && is_one_of(line->at[at], DELIMITERS);
}

static enum log_line_kind header_kind(const struct log_line *line, size_t start)
{
    static const char *const first_cells[] = {"Kernel", "Source", "GpuTime[ns]", "SubDeviceId",
                                              "Function"};
    static const struct {
        const char *first_cell; /* NULL for any */
        const char *columns[2];
        enum log_line_kind kind;
    } headers[] = {
        {"Kernel", {"IP[Address]", "[Events]"}, LOG_STALLS_HEADER},
        {"Source", {"Offset", "[Events]"}, LOG_STALLS_HEADER},
        {NULL, {"GpuTime[ns]", "GpuTime[ns]"}, LOG_COUNTERS_HEADER},
        {"Kernel", {"Calls", "Time (ns)"}, LOG_TIMING_HEADER},
        {"Kernel", {"Spill Memory", "Per Thread"}, LOG_PROPERTIES_HEADER},
        {"Kernel", {"Pid", "KernelId"}, LOG_KERNEL_HEADER},
        {"Kernel", {"GlobalInstanceId", "GlobalInstanceId"}, LOG_KERNEL_HEADER},
        {"Kernel", {"Active[Events]", "Stall[Events]"}, LOG_STALLS_HEADER},
        {NULL, {"Calls", "(ns)"}, LOG_FOREIGN_HEADER},
    };
    const char *first_cell = NULL;
    for (size_t i = 0; i < COUNT_OF(first_cells) && !first_cell; i++)
        if (has_first_cell(line, start, first_cells[i]))
            first_cell = first_cells[i];
    for (size_t i = 0; first_cell && i < COUNT_OF(headers); i++)
        if ((!headers[i].first_cell || string_equal(first_cell, headers[i].first_cell)) &&
            log_find(line, headers[i].columns[0]) && log_find(line, headers[i].columns[1]))
            return headers[i].kind;
    return LOG_OTHER;
}

static enum log_line_kind message_kind(const struct log_line *line)
{
    if (!has_at(line, 0, "[INFO]") && !has_at(line, 0, "[WARNING]") && !has_at(line, 0, "[ERROR]"))
        return LOG_OTHER;
    if (log_find(line, "perf_stream_paranoid") || log_find(line, "observation_paranoid"))
        return LOG_DENIED;
    return log_find(line, "Metric samples dropped") ? LOG_DROPPED : LOG_OTHER;
}

static enum log_line_kind classify(const struct log_line *line)
{
    static const char timeline_end[] = " (end)";
    size_t start = 0;
    while (start < line->length && is_one_of(line->at[start], "\" " DELIMITERS))
        start++;
    if (start == line->length)
        return LOG_EMPTY;
    if (line->length > UNITRACE_LINE_LIMIT)
        return LOG_OTHER;
    if (has_at(line, start, "== ") || has_at(line, start, "=== "))
        return LOG_BANNER;
    if (has_at(line, start, "Total Execution Time (ns)") ||
        has_at(line, start, "Total Device Time"))
        return LOG_TOTAL;
    if (line->length > strlen(timeline_end) &&
        has_at(line, line->length - strlen(timeline_end), timeline_end) &&
        memmem(line->at, line->length, " (append) ", strlen(" (append) ")))
        return LOG_TIMELINE;
    return line->at[0] == '[' ? message_kind(line) : header_kind(line, start);
}

bool log_next(struct log_line *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const struct input *input = line->input;
    if (!line->next && input_starts_with(input, byte_order_mark, strlen(byte_order_mark)))
        line->next = strlen(byte_order_mark);
    if (line->next >= input->size)
        return false;
    const char *at = (const char *)input->data + line->next;
    const char *newline = memchr(at, '\n', input->size - line->next);
    const char *end = newline ? newline : (const char *)input->data + input->size;
    line->next += (size_t)(end - at) + 1;
    line->number++;
    while (at < end && *at == ' ')
        at++;
    while (end > at && is_one_of(end[-1], " \r"))
        end--;
    line->at = at;
    line->length = (size_t)(end - at);
    line->kind = classify(line);
    return true;
}

bool log_is_last(const struct log_line *line)
{
    return line->next >= line->input->size;
}

char log_delimiter(const struct log_line *line)
{
    for (size_t i = 0; i < line->length; i++)
        if (is_one_of(line->at[i], DELIMITERS))
            return line->at[i];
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

void log_split(struct log_line *line, char delimiter)
{
    line->cells.count = 0;
    line->cell_ends.count = 0;
    if (!line->length || line->length > UNITRACE_LINE_LIMIT)
        return;
    text_truncate(&line->cell_text, 0);
    text_add_bytes(&line->cell_text, line->at, line->length);
    char *text = line->cell_text.bytes;
    for (char *at = text; at < text + line->length; at++) {
        const char *cell = NULL;
        at = take_cell(at, text + line->length, delimiter, &cell);
        VEC_PUSH(&line->cells, cell);
        VEC_PUSH(&line->cell_ends, (uint32_t)(at - text));
    }
    while (line->cells.count && !*line->cells.at[line->cells.count - 1])
        line->cells.count--;
}

void log_free(struct log_line *line)
{
    VEC_FREE(&line->cells);
    VEC_FREE(&line->cell_ends);
    text_free(&line->cell_text);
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
