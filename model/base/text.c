#include "model/base/text.h"

#include <stdio.h>

void text_add_bytes(struct text *text, const void *bytes, size_t size)
{
    if (!text->bytes || text->length + size >= text->capacity) {
        text->capacity = MAX(text->capacity * 2, text->length + size + 96);
        text->bytes = alloc_resize(text->bytes, text->capacity, 1);
    }
    if (size)
        memcpy(text->bytes + text->length, bytes, size);
    text->length += size;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_char(struct text *text, char character)
{
    text_add_bytes(text, &character, 1);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    if (!strchr(format, '%')) {
        text_add(text, format);
        return;
    }
    char *printed = NULL;
    const int length = vasprintf(&printed, format, arguments);
    if (length < 0)
        alloc_fail();
    text_add_bytes(text, printed, (size_t)length);
    free(printed);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add_char(text, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_add_char(text, *word);
    }
    text_add_char(text, '\'');
}

void text_truncate(struct text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->bytes[length] = '\0';
    }
}

const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

char *text_finish(struct text *text, struct arena *arena)
{
    char *copy = arena_string(arena, text_string(text));
    text_free(text);
    return copy;
}

int string_compare(const char *a, const char *b)
{
    if (a == b)
        return 0;
    if (!a || !b)
        return a ? -1 : 1;
    return strcmp(a, b);
}

bool string_equal(const char *a, const char *b)
{
    return string_compare(a, b) == 0;
}

bool string_starts_with(const char *string, const char *prefix)
{
    /* Nearly all differ at once, which takes no call to tell. */
    return string && (*string == *prefix || !*prefix) &&
           strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *string, const char *suffix)
{
    if (!string)
        return false;
    const size_t length = strlen(string);
    const size_t suffix_length = strlen(suffix);
    return length >= suffix_length && string_starts_with(string + length - suffix_length, suffix);
}

bool string_contains(const char *string, const char *part)
{
    return string && strstr(string, part);
}

bool string_mentions(const char *string, const char *part)
{
    return string && strcasestr(string, part);
}

/* In windows, or a file with only one of the two would be searched whole for each line. */
size_t line_length(const char *bytes, size_t size)
{
    enum {
        WINDOW = 256
    };
    for (size_t at = 0; at < size; at += WINDOW) {
        const size_t width = MIN(size - at, WINDOW);
        const char *newline = memchr(bytes + at, '\n', width);
        const char *carriage =
            memchr(bytes + at, '\r', newline ? (size_t)(newline - bytes) - at : width);
        if (carriage || newline)
            return (size_t)((carriage ? carriage : newline) - bytes);
    }
    return size;
}
