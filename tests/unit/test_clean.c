#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <locale.h>

#include "render/clean.h"

#define BAD "\xef\xbf\xbd"

static void expect(const char *text, const char *expected)
{
    struct text clean = {0};
    clean_add(&clean, text);
    assert_string_equal(text_string(&clean), expected);
    text_free(&clean);
}

static void every_character_survives_encoding(void **state)
{
    (void)state;
    struct text text = {0};
    for (uint32_t character = 1; character <= 0x10ffff; character++) {
        if (character >= 0xd800 && character <= 0xdfff)
            continue;
        text_truncate(&text, 0);
        utf8_add(&text, character);
        const char *next = text.bytes;
        assert_int_equal(utf8_next(&next, text.bytes + text.length), character);
        assert_ptr_equal(next, text.bytes + text.length);
    }
    text_free(&text);
}

static void controls_become_marks(void **state)
{
    (void)state;
    static const uint32_t controls[] = {7,     8,      0x1b,   0x7f,   0x85,  0x9b,
                                        0x61c, 0x200f, 0x2028, 0x202e, 0x2066};
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        struct text text = {0};
        utf8_add(&text, controls[i]);
        text_add(&text, "[2J");
        expect(text.bytes, BAD "[2J");
        text_free(&text);
    }
    expect("a\tb\r\nc", "a b  c");
    expect("größe 行列", "größe 行列");
}

static void each_invalid_byte_becomes_a_mark(void **state)
{
    (void)state;
    expect("\xffx", BAD "x");
    expect("\xc0\x9b", BAD BAD);
    expect("\xed\xa0\x80", BAD BAD BAD);
    expect("\xf4\x90\x80\x80", BAD BAD BAD BAD);
    expect("x\xe2\x82", "x" BAD BAD);
}

static void width_is_in_cells(void **state)
{
    (void)state;
    assert_int_equal(clean_width("größe"), 5);
    assert_int_equal(clean_width("行列"), 4);
    assert_int_equal(clean_width("e\xcc\x81"), 1);
    assert_int_equal(clean_width("\033\t\xff"), 3);
}

static void wrapping_prefers_a_space_and_always_moves_on(void **state)
{
    (void)state;
    assert_int_equal(wrap_length("one two three", 8), strlen("one two"));
    assert_int_equal(wrap_length("one two", 7), strlen("one two"));
    assert_int_equal(wrap_length("one\ntwo", 20), strlen("one"));
    assert_int_equal(wrap_length("unbroken", 3), 3);
    assert_int_equal(wrap_length("行列", 3), strlen("行"));
    assert_int_equal(wrap_length("行列", 0), strlen("行"));
}

int main(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_survives_encoding),
        cmocka_unit_test(controls_become_marks),
        cmocka_unit_test(each_invalid_byte_becomes_a_mark),
        cmocka_unit_test(width_is_in_cells),
        cmocka_unit_test(wrapping_prefers_a_space_and_always_moves_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
