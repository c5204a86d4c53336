#include "data/readers/unitrace/log.h"

#include <ctype.h>
#include <errno.h>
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
    const int letter_case = 'a' - 'A';
    for (size_t i = 0; i < line->length; i++)
        if (!((line->at[i] ^ *text) & ~letter_case) && has_at(line, i, text))
            return line->at + i;
    return NULL;
}

static bool is_cell_at(const struct log_line *line, size_t start, const char *name)
{
    if (!has_at(line, start, name))
        return false;
    size_t at = start + strlen(name);
    while (at < line->length && is_one_of(line->at[at], "\" "))
        at++;
    return at == line->length || is_one_of(line->at[at], DELIMITERS);
}

static bool has_cell(const struct log_line *line, const char *name)
{
    bool is_cell_start = true;
    for (size_t at = 0; at < line->length; at++) {
        if (is_cell_start && is_cell_at(line, at, name))
            return true;
        is_cell_start = is_one_of(line->at[at], DELIMITERS) ||
                        (is_cell_start && is_one_of(line->at[at], "\" "));
    }
    return false;
}

/* A quick test, since every line of every text file is asked. */
static bool may_be_header(const struct log_line *line, size_t start)
{
    static const char *const first_cells[] = {"Kernel", "Source", "GpuTime[ns]", "SubDeviceId",
                                              "Function"};
    static const char *const units[] = {"[Events]", "[ns]", "(ns)"};
    for (size_t i = 0; i < COUNT_OF(first_cells); i++)
        if (is_cell_at(line, start, first_cells[i]))
            return true;
    const bool has_bracket =
        memchr(line->at, '[', line->length) || memchr(line->at, '(', line->length);
    for (size_t i = 0; has_bracket && i < COUNT_OF(units); i++)
        if (memmem(line->at, line->length, units[i], strlen(units[i])))
            return true;
    return false;
}

static enum log_line_kind header_kind(const struct log_line *line)
{
    static const struct {
        const char *cell;
        const char *mentions[2];
        enum log_line_kind kind;
    } headers[] = {
        {"Kernel", {"IP[Address]", "[Events]"}, LOG_STALLS_HEADER},
        {"Source", {"Offset", "[Events]"}, LOG_STALLS_HEADER},
        {"GpuTime[ns]", {"GpuTime", "GpuTime"}, LOG_COUNTERS_HEADER},
        {"Kernel", {"Calls", "Time (ns)"}, LOG_TIMING_HEADER},
        {"Kernel", {"Calls", "Execute (ns)"}, LOG_SUBMISSION_HEADER},
        {"Kernel", {"Spill Memory", "Per Thread"}, LOG_PROPERTIES_HEADER},
        {"Kernel", {"Pid", "KernelId"}, LOG_KERNEL_HEADER},
        {"Kernel", {"GlobalInstanceId", "GlobalInstanceId"}, LOG_KERNEL_HEADER},
        {"Kernel", {"Active[Events]", "Stall[Events]"}, LOG_STALLS_HEADER},
        {"Calls", {"(ns)", "(%)"}, LOG_FOREIGN_HEADER},
        {"Kernel", {"(ns)", "(ns)"}, LOG_FOREIGN_HEADER},
        {"Kernel", {"[ns]", "[ns]"}, LOG_FOREIGN_HEADER},
        {"Kernel", {"[Events]", "[Events]"}, LOG_FOREIGN_HEADER},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (log_find(line, headers[i].mentions[0]) && log_find(line, headers[i].mentions[1]) &&
            has_cell(line, headers[i].cell))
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
    if (line->at[0] == '[')
        return message_kind(line);
    return may_be_header(line, start) ? header_kind(line) : LOG_OTHER;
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
    if (line->newline <= line->next) {
        const char *found = memchr(at, '\n', input->size - line->next);
        line->newline = found ? line->next + (size_t)(found - at) : input->size;
    }
    /* A lone carriage return ends a line too: progress bars leave them. */
    const size_t rest = line->newline - line->next;
    const char *end = memchr(at, '\r', rest);
    while (end && end + 1 < at + rest && end[1] == '\r')
        end++;
    if (!end || end + 1 == at + rest)
        end = at + rest;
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

bool log_is_device_banner(const struct log_line *line)
{
    return line->kind == LOG_BANNER && log_find(line, "= Device #") && log_find(line, " Metrics =");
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
