#include "data/io/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <stdio.h>

#include "model/base/text.h"

enum {
    MAX_DIGITS = 80,
    MAX_EXPONENT = 9999,
    SHORT_DIGITS = 9 /* any such number fits 31 bits */
};

/* The value is `digits` times ten to the power of `scale`. */
struct decimal {
    char digits[MAX_DIGITS + 1];
    int count;
    int scale;
    bool is_negative;
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* How many bytes at `at` separate thousands; 0 if none. */
static size_t separator_length(const char *at, char mark)
{
    static const char *const separators[] = {".", ",", " ", "'", "\u00a0", "\u202f", "\u2009"};
    for (size_t i = 0;
         *at && *at != mark && !isalpha((unsigned char)*at) && i < COUNT_OF(separators); i++)
        if (string_starts_with(at, separators[i]))
            return strlen(separators[i]);
    return 0;
}

static int take_digits(struct decimal *decimal, const char **at)
{
    int taken = 0;
    for (; is_digit(**at) && decimal->count < MAX_DIGITS; taken++)
        decimal->digits[decimal->count++] = *(*at)++;
    return taken;
}

static bool take_whole_part(struct decimal *decimal, const char **at, char mark)
{
    const int leading = take_digits(decimal, at);
    for (size_t length; (length = separator_length(*at, mark));) {
        *at += length;
        if (leading < 1 || leading > 3 || decimal->digits[0] == '0' ||
            take_digits(decimal, at) != 3)
            return false;
    }
    return true;
}

static bool take_exponent(struct decimal *decimal, const char *at)
{
    char *end = NULL;
    const long exponent = strtol(at, &end, 10);
    if (end == at || *end || exponent > MAX_EXPONENT || exponent < -MAX_EXPONENT)
        return false;
    decimal->scale += (int)exponent;
    return true;
}

static bool split(const char *at, char mark, struct decimal *decimal)
{
    static const char minus_sign[] = "\u2212";
    *decimal = (struct decimal){.is_negative = *at == '-' || string_starts_with(at, minus_sign)};
    if (*at == '-' || *at == '+')
        at++;
    else if (decimal->is_negative)
        at += sizeof minus_sign - 1;
    if (!take_whole_part(decimal, &at, mark))
        return false;
    if (*at == mark) {
        at++;
        decimal->scale = -take_digits(decimal, &at);
    }
    if (decimal->count == 0)
        return false;
    return *at == 'e' || *at == 'E' ? take_exponent(decimal, at + 1) : *at == '\0';
}

static double magnitude_of(const struct decimal *decimal)
{
    /* A double holds these digits and powers exactly, so one division rounds as strtod would. */
    if (decimal->count <= DBL_DIG && decimal->scale <= 0 && decimal->scale >= -DBL_DIG) {
        double digits = 0;
        double divisor = 1;
        for (int i = 0; i < decimal->count; i++)
            digits = digits * 10 + (decimal->digits[i] - '0');
        for (int i = decimal->scale; i < 0; i++)
            divisor *= 10;
        return digits / divisor;
    }
    char plain[MAX_DIGITS + 16];
    snprintf(plain, sizeof plain, "%se%d", decimal->digits, decimal->scale);
    return strtod(plain, NULL);
}

enum number_status number_parse(const char *text, char mark, double *value)
{
    struct decimal decimal;
    if (!split(text, mark, &decimal))
        return NUMBER_INVALID;
    const double magnitude = magnitude_of(&decimal);
    /* Far above any measurement, and low enough for sums and products to stay finite. */
    if (!(magnitude < 1e100))
        return NUMBER_OUT_OF_RANGE;
    *value = decimal.is_negative && magnitude > 0 ? -magnitude : magnitude;
    return NUMBER_OK;
}

static enum number_status convert(const char *digits, int base, uint64_t *magnitude)
{
    char *end = NULL;
    errno = 0;
    *magnitude = strtoull(digits, &end, base);
    if (*end)
        return NUMBER_INVALID;
    return errno == ERANGE ? NUMBER_OUT_OF_RANGE : NUMBER_OK;
}

enum number_status number_parse_whole(const char *text, char mark, uint64_t *magnitude,
                                      bool *is_negative)
{
    *is_negative = false;
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
        return convert(text, 16, magnitude);
    struct decimal decimal;
    if (!split(text, mark, &decimal))
        return NUMBER_INVALID;
    for (; decimal.scale < 0 && decimal.count > 0; decimal.scale++) {
        if (decimal.digits[--decimal.count] != '0')
            return NUMBER_FRACTION;
        decimal.digits[decimal.count] = '\0';
    }
    *is_negative = decimal.is_negative;
    return decimal.scale > 0 ? NUMBER_ROUNDED : convert(decimal.digits, 10, magnitude);
}

int32_t number_in_digits(const char *at, const char *end)
{
    int32_t number = at < end && end - at <= SHORT_DIGITS ? 0 : -1;
    for (; number >= 0 && at < end; at++)
        number = is_digit(*at) ? number * 10 + (*at - '0') : -1;
    return number;
}
