#include "data/io/csv.h"

#include <ctype.h>
#include <limits.h>

#include "data/io/csv_state.h"

enum {
    RECOGNISE_BYTES = 64 * 1024,
    MAX_ROW_MEGABYTES = 4,
    MAX_ROW_BYTES = MAX_ROW_MEGABYTES * 1024 * 1024,
    MAX_PLAIN_BYTES = 4096, /* bounds the search where lines end in a bare CR */
    RELEASE_BYTES = 16 * 1024 * 1024,
    SHORT_HEADER_BYTES = 512,
    NAME_HASHES = 8192,
};

/* The colon comes late because VTune's column names contain it. */
static const char delimiters[] = ",\t;|^~!@#$&:";
static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool is_filler(char character)
{
    return character == ' ' || character == '_' || character == '-';
}

/* Against the first of the alternatives in `wanted`. */
static inline bool name_matches(const char *name, const char *wanted)
{
    for (;; name++, wanted++) {
        while (is_filler(*name))
            name++;
        while (is_filler(*wanted))
            wanted++;
        if (*wanted == '*')
            return true;
        if (*wanted == '\0' || *wanted == '|')
            return *name == '\0';
        if (*name != *wanted && tolower((unsigned char)*name) != tolower((unsigned char)*wanted))
            return false;
    }
}

/* By their first bytes. Two different letters settle most questions. */
static inline bool may_match(char name, char wanted)
{
    const unsigned letters[] = {((uint8_t)name | 0x20U) - 'a', ((uint8_t)wanted | 0x20U) - 'a'};
    return letters[0] == letters[1] || MAX(letters[0], letters[1]) > 'z' - 'a';
}

static const char *next_alternative(const char *wanted)
{
    const char *bar = strchr(wanted, '|');
    return bar ? bar + 1 : NULL;
}

bool csv_name_is(const char *name, const char *wanted)
{
    while (wanted && !(may_match(*name, *wanted) && name_matches(name, wanted)))
        wanted = next_alternative(wanted);
    return wanted != NULL;
}

static int find_name(const string_list *names, const char *wanted)
{
    uint32_t first = names->count;
    for (const char *one = wanted; one; one = next_alternative(one))
        for (uint32_t i = 0; i < first; i++)
            if (may_match(*names->at[i], *one) && name_matches(names->at[i], one))
                first = i;
    return first < names->count ? (int)first : CSV_NO_COLUMN;
}

static bool has_names(const string_list *names, const char *const *needed)
{
    for (; *needed; needed++)
        if (find_name(names, *needed) == CSV_NO_COLUMN)
            return false;
    return true;
}

int csv_column(const struct csv *csv, const char *name)
{
    return find_name(&csv->header, name);
}

const char *csv_text(const struct csv *csv, int column)
{
    const bool exists = column >= 0 && (uint32_t)column < csv->cells.count;
    return exists && *csv->cells.at[column] ? csv->cells.at[column] : NULL;
}

size_t csv_line(const struct csv *csv)
{
    const uint8_t *data = csv->input->data;
    size_t line = 1;
    for (size_t i = 0; i < csv->row_offset; i++)
        line += data[i] == '\r' || (data[i] == '\n' && (i == 0 || data[i - 1] != '\r'));
    return line;
}

bool csv_fail(struct csv *csv, const char *format, ...)
{
    if (csv->has_failed)
        return false;
    csv->has_failed = true;
    va_list arguments;
    va_start(arguments, format);
    const char *fault = arena_vprintf(&csv->state->arena, format, arguments);
    va_end(arguments);
    return error_set(csv->state->error, "%s: line %zu: %s", csv->input->name, csv_line(csv), fault);
}

static void on_cell(void *bytes, size_t size, void *context)
{
    struct csv_state *state = context;
    const char *cell = size ? bytes : "";
    size = strnlen(cell, size);
    for (; size && isspace((unsigned char)*cell); size--)
        cell++;
    while (size && isspace((unsigned char)cell[size - 1]))
        size--;
    text_add_bytes(&state->row, cell, size);
    text_add_bytes(&state->row, "", 1);
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    struct csv_state *state = context;
    state->is_row_complete = true;
}

static void *resize(void *bytes, size_t size)
{
    return alloc_resize(bytes, size, 1);
}

static void list_cells(struct csv *csv)
{
    const struct text *row = &csv->state->row;
    csv->cells.count = 0;
    for (size_t at = 0; at < row->length; at += strlen(row->bytes + at) + 1)
        VEC_PUSH(&csv->cells, row->bytes + at);
}

/* The next line with its terminator, so that libcsv completes at most one row from it. */
static const char *take_line(struct csv *csv, size_t *size)
{
    struct csv_state *state = csv->state;
    const char *data = (const char *)csv->input->data;
    const size_t mark_size = sizeof byte_order_mark - 1;
    size_t start = state->next;
    if (state->end - start >= mark_size && memcmp(data + start, byte_order_mark, mark_size) == 0)
        start += mark_size;
    const size_t end = start + line_length(data + start, state->end - start);
    state->next = MIN(end + 1, state->end);
    *size = state->next - start;
    return data + start;
}

/* Where a cell that starts at `cell` ends; NULL if it needs more than its quotes taken off. */
static inline char *plain_cell_end(char *cell, const char *end, char delimiter)
{
    if (*cell == '"') {
        char *quote = memchr(cell + 1, '"', (size_t)(end - cell - 1));
        return quote && quote[1] == delimiter && quote[-1] > ' ' && cell[1] > ' ' ? quote + 1
                                                                                  : NULL;
    }
    char *stop = cell;
    while (*stop != delimiter && *stop != '"')
        stop++;
    return *stop == delimiter && (stop == cell || (*cell > ' ' && stop[-1] > ' ')) ? stop : NULL;
}

/* Nearly every row of a large trace is one line with no padding and no quote inside a cell. Cutting
 * that up in place is four times as fast as libcsv. False for any other. */
static inline bool cut_plain_line(struct csv *csv, const char *line, size_t size)
{
    struct csv_state *state = csv->state;
    text_truncate(&state->row, 0);
    text_add_bytes(&state->row, line, size);
    char *const end = state->row.bytes + size;
    if (strchrnul(state->row.bytes, '\r') != end)
        return false;
    const char delimiter = *end = csv->delimiter;
    csv->cells.count = 0;
    for (char *cell = state->row.bytes; cell <= end;) {
        char *stop = plain_cell_end(cell, end, delimiter);
        if (!stop)
            return false;
        const bool is_quoted = *cell == '"';
        stop[-is_quoted] = '\0';
        VEC_PUSH(&csv->cells, cell + is_quoted);
        cell = stop + 1;
    }
    return true;
}

static bool is_header(struct csv *csv, const char *line, size_t size, char delimiter)
{
    struct csv_state *state = csv->state;
    if (!memchr(line, delimiter, size))
        return false;
    csv_set_delim(&state->parser, (unsigned char)delimiter);
    if (cut_plain_line(csv, line, size - (line[size - 1] == '\n' || line[size - 1] == '\r')))
        return has_names(&csv->cells, state->needed);
    text_truncate(&state->row, 0);
    csv_set_blk_size(&state->parser, size + 1);
    csv_parse(&state->parser, line, size, on_cell, on_row, state);
    csv_fini(&state->parser, on_cell, on_row, state);
    list_cells(csv);
    return has_names(&csv->cells, state->needed);
}

/* Every line of every file may be asked whether it is a header, and parsing it for each delimiter
 * is slow. Most have nothing between two delimiters that even hashes like the first name needed. */
struct header_sieve {
    uint8_t letters[UCHAR_MAX + 1]; /* in lower case; 0 for what a name ignores */
    size_t letters_hashed;          /* as many as come before any wildcard */
    uint8_t is_name[NAME_HASHES / CHAR_BIT];
};

/* Of the text up to the next delimiter, which it passes. */
static uint32_t hash_cell(const struct header_sieve *sieve, const char **at, const char *end)
{
    uint32_t hash = 0;
    size_t left = sieve->letters_hashed;
    const char *next = *at;
    for (uint8_t letter; next < end && (letter = sieve->letters[(uint8_t)*next++]) != ',';)
        if (letter && left) {
            hash = hash * 33 + letter;
            left--;
        }
    *at = next;
    return hash % NAME_HASHES;
}

static void sieve_open(struct header_sieve *sieve, const char *names)
{
    *sieve = (struct header_sieve){.letters_hashed = SIZE_MAX};
    for (unsigned byte = 0; byte <= UCHAR_MAX; byte++)
        sieve->letters[byte] = (uint8_t)(byte | (byte >= 'A' ? 'a' - 'A' : 0));
    memset(sieve->letters, 0, '!');
    sieve->letters['_'] = sieve->letters['-'] = sieve->letters['"'] = 0;
    for (const char *delimiter = delimiters; *delimiter; delimiter++)
        sieve->letters[(uint8_t)*delimiter] = ',';
    for (const char *name = names; *name; name += strcspn(name, "|"), name += *name == '|') {
        size_t count = 0;
        const char *at = name;
        for (; *at && *at != '*' && sieve->letters[(uint8_t)*at] != ','; at++)
            count += sieve->letters[(uint8_t)*at] != 0;
        if (*at == '*')
            sieve->letters_hashed = MIN(sieve->letters_hashed, count);
    }
    for (const char *name = names; *name; name += strcspn(name, "|"), name += *name == '|') {
        const char *at = name;
        const uint32_t hash = hash_cell(sieve, &at, name + strcspn(name, "|"));
        sieve->is_name[hash / CHAR_BIT] |= (uint8_t)(1U << hash % CHAR_BIT);
    }
}

static bool sieve_passes(const struct header_sieve *sieve, const char *at, const char *end)
{
    while (at < end) {
        const uint32_t hash = hash_cell(sieve, &at, end);
        if (sieve->is_name[hash / CHAR_BIT] >> hash % CHAR_BIT & 1)
            return true;
    }
    return false;
}

static bool find_header(struct csv *csv)
{
    struct csv_state *state = csv->state;
    struct header_sieve sieve;
    bool has_sieve = false;
    for (const size_t start = state->next; state->next < state->end;) {
        csv->header_offset = csv->row_offset = state->next;
        size_t size = 0;
        const char *line = take_line(csv, &size);
        /* The first line is mostly the header, and to try it costs less than a sieve. */
        if (!has_sieve && (csv->row_offset > start || size > SHORT_HEADER_BYTES)) {
            sieve_open(&sieve, string_or(state->needed[0], "*"));
            has_sieve = true;
        }
        if (size > MAX_ROW_BYTES || (has_sieve && !sieve_passes(&sieve, line, line + size)) ||
            memchr(line, '\0', size))
            continue;
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            csv->delimiter = *delimiter;
            if (is_header(csv, line, size, *delimiter))
                return true;
        }
    }
    return false;
}

static bool fail_without_header(struct csv *csv)
{
    csv->has_failed = true;
    if (!csv->state->error)
        return false;
    struct text names = {0};
    for (const char *const *name = csv->state->needed; *name; name++)
        text_printf(&names, "%s%.*s", names.length ? ", " : "", (int)strcspn(*name, "|"), *name);
    error_set(csv->state->error,
              "%s: no header row has the columns %s. Export it again with all of its columns.",
              csv->input->name, text_string(&names));
    text_free(&names);
    return false;
}

bool csv_open(struct csv *csv, const struct input *input, size_t offset, size_t size,
              const char *const *needed, struct error *error)
{
    struct csv_state *state = alloc_zeroed(1, sizeof *state);
    *csv = (struct csv){.input = input, .unescaped_column = CSV_NO_COLUMN, .state = state};
    state->error = error;
    state->needed = needed;
    state->next = state->released = MIN(offset, input->size);
    state->end = state->next + MIN(size, input->size - state->next);
    csv_init(&state->parser, 0);
    csv_set_realloc_func(&state->parser, resize);
    if (!find_header(csv))
        return fail_without_header(csv);
    /* A delimiter at the end of the line adds no column. */
    while (csv->cells.count && !*csv->cells.at[csv->cells.count - 1])
        csv->cells.count--;
    for (uint32_t i = 0; i < csv->cells.count; i++)
        VEC_PUSH(&csv->header, arena_string(&state->arena, csv->cells.at[i]));
    csv->cells.count = 0;
    return true;
}

bool csv_close(struct csv *csv)
{
    if (csv->state) {
        csv_free(&csv->state->parser);
        arena_free(&csv->state->arena);
        text_free(&csv->state->row);
        free(csv->state);
        csv->state = NULL;
    }
    VEC_FREE(&csv->header);
    VEC_FREE(&csv->cells);
    return !csv->has_failed;
}

bool csv_open_start(struct csv *csv, const struct input *input, const char *const *needed)
{
    return csv_open(csv, input, 0, RECOGNISE_BYTES, needed, NULL);
}

bool csv_header_has(const struct csv *csv, const char *const *needed)
{
    return has_names(&csv->header, needed);
}

bool csv_has_columns(const struct input *input, const char *const *needed)
{
    struct csv csv;
    csv_open_start(&csv, input, needed);
    return csv_close(&csv);
}

/* The text between the unescaped column's quotes, found by counting cells from both ends of the
 * line; NULL unless its first quote that is not doubled is no end of a cell either. */
static const char *find_unescaped(const struct csv *csv, const char *line, size_t size,
                                  const char **stop)
{
    const char *start = line;
    const char *end = line + size;
    for (int i = 0; i < csv->unescaped_column && start; i++) {
        start = memchr(start, csv->delimiter, (size_t)(end - start));
        start = start ? start + 1 : NULL;
    }
    for (uint32_t i = (uint32_t)csv->unescaped_column + 1; i < csv->header.count && start && end;
         i++)
        end = memrchr(start, csv->delimiter, (size_t)(end - start));
    if (!start || !end || end - start < 2 || end + 1 >= line + size || *start != '"' ||
        end[-1] != '"' || !isdigit((unsigned char)end[1]))
        return NULL;
    *stop = end - 1;
    for (const char *at = start + 1; (at = memchr(at, '"', (size_t)(*stop - at))); at += 2)
        if (at + 1 == *stop || at[1] != '"')
            return at[1] == csv->delimiter ? NULL : start + 1;
    return NULL;
}

static void parse_line(struct csv *csv, const char *line, size_t size, bool is_first)
{
    struct csv_state *state = csv->state;
    const char *stop = NULL;
    const char *at = is_first && csv->unescaped_column != CSV_NO_COLUMN
                         ? find_unescaped(csv, line, size, &stop)
                         : NULL;
    const char *rest = line;
    /* Each quote ends one piece and starts the next, and so is doubled. */
    for (; at && (at = memchr(at, '"', (size_t)(stop - at))); rest = at++)
        csv_parse(&state->parser, rest, (size_t)(at + 1 - rest), on_cell, on_row, state);
    csv_parse(&state->parser, rest, (size_t)(line + size - rest), on_cell, on_row, state);
}

/* False, with nothing read, for a row that needs libcsv. */
static bool read_plain_row(struct csv *csv)
{
    struct csv_state *state = csv->state;
    const char *line = (const char *)csv->input->data + state->next;
    const char *newline = memchr(line, '\n', MIN(state->end - state->next, MAX_PLAIN_BYTES));
    if (!newline || newline == line || *line == byte_order_mark[0] ||
        !cut_plain_line(csv, line, (size_t)(newline - line) - (newline[-1] == '\r')) ||
        csv->cells.count != csv->header.count)
        return false;
    state->next += (size_t)(newline + 1 - line);
    csv->is_short = false;
    return true;
}

static bool read_row(struct csv *csv)
{
    struct csv_state *state = csv->state;
    csv->row_offset = state->next;
    if (read_plain_row(csv))
        return true;
    text_truncate(&state->row, 0);
    state->is_row_complete = false;
    size_t quotes = 0;
    while (!state->is_row_complete && state->next < state->end) {
        size_t size = 0;
        const bool is_first = state->next == csv->row_offset;
        const char *line = take_line(csv, &size);
        if (state->next - csv->row_offset > MAX_ROW_BYTES)
            return csv_fail(csv, "a row is longer than %d MB. Look for a quote that is not closed.",
                            MAX_ROW_MEGABYTES);
        /* libcsv grows a cell by steps of this size. */
        csv_set_blk_size(&state->parser, state->next - csv->row_offset + 1);
        parse_line(csv, line, size, is_first);
        if (is_first && size <= 1 && (size == 0 || isspace((unsigned char)*line)))
            break;
    }
    if (!state->is_row_complete) {
        for (size_t i = csv->row_offset; i < state->next; i++)
            quotes += csv->input->data[i] == '"';
        csv_fini(&state->parser, on_cell, on_row, state);
    }
    list_cells(csv);
    csv->is_short = csv->cells.count < csv->header.count || quotes % 2;
    return true;
}

static bool holds_data(const struct csv *csv)
{
    if (csv->is_short && csv->cells.count && csv->cells.at[0][0] == '#')
        return false;
    bool is_blank = true;
    bool repeats_header = !csv->is_short;
    for (uint32_t i = 0; i < csv->cells.count && (is_blank || repeats_header); i++) {
        const char *cell = csv->cells.at[i];
        is_blank &= cell[strspn(cell, "-=")] == '\0';
        repeats_header &= i >= csv->header.count || string_equal(cell, csv->header.at[i]);
    }
    return !is_blank && !repeats_header;
}

bool csv_next(struct csv *csv)
{
    struct csv_state *state = csv->state;
    if (state->next - state->released > RELEASE_BYTES) {
        input_release(csv->input, state->released, state->next - state->released);
        state->released = state->next;
    }
    while (!csv->has_failed && state->next < state->end)
        if (read_row(csv) && holds_data(csv))
            return true;
    return false;
}
