#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "data/io/json.h"

static struct json_text text_of(const char *text)
{
    return (struct json_text){text, strlen(text)};
}

static void integers_are_exact(void **state)
{
    (void)state;
    uint64_t big = 0;
    int64_t value = 0;
    assert_true(json_uint64(text_of("18446744073709551615"), &big) && big == UINT64_MAX);
    assert_true(json_int64(text_of("-9007199254740993"), &value) && value == -9007199254740993);
    assert_true(json_int64(text_of("\"12\""), &value) && value == 12);
    assert_true(json_int64(text_of("1.50e2"), &value) && value == 150);
    const char *const refused[] = {"",     "-",    "1.5",  "1e", "1e30", "9223372036854775808",
                                   "0x10", "null", "\"\"", "[1]"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(json_int64(text_of(refused[i]), &value));
    assert_false(json_uint64(text_of("18446744073709551616"), &big));
    assert_int_equal(value, 150);
}

static void microseconds_round_to_the_nearest_nanosecond(void **state)
{
    (void)state;
    const struct {
        const char *text;
        int64_t nanoseconds;
    } cases[] = {{"1700000000000000.130", 1700000000000000130},
                 {"0.0005", 1},
                 {"0.00049", 0},
                 {"5e-5", 0},
                 {"-1.9999", -2000},
                 {"1E+3", 1000000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = -1;
        assert_true(json_microseconds_to_ns(text_of(cases[i].text), &value));
        assert_true(value == cases[i].nanoseconds);
    }
    assert_true(isnan(json_double(text_of("1e999"))) && isnan(json_double(text_of("NaN"))));
}

static void brackets_and_quotes_inside_strings_are_text(void **state)
{
    (void)state;
    const struct json_text object = text_of("{\"a\": [\"]}\\\"\", \"\\\\\"], \"b\": {\"c\": 7}}");
    assert_true(json_double(json_member(object, "b.c")) == 7);
    assert_int_equal(json_member(object, "c").size, 0);
    assert_int_equal(json_member(object, "a.c").size, 0);
}

static void every_prefix_is_cut_short_and_yields_only_whole_values(void **state)
{
    (void)state;
    const char *whole = "[12, \"a\\\"b\", {\"k\": [1, 2]}, true]";
    const size_t ends[] = {4, 11, 26, 33};
    for (size_t size = 1; size < strlen(whole); size++) {
        char *copy = alloc_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            copy[i] = whole[i];
        struct json_stream json = json_open_text((struct json_text){copy, size});
        size_t taken = 0;
        for (bool in = json_enter_array(&json); in && json_next_element(&json);)
            taken += json_take(&json).size > 0;
        size_t expected = 0;
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            expected += ends[i] <= size;
        assert_int_equal(json.fault, JSON_CUT_SHORT);
        assert_int_equal(taken, expected);
        free(copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_exact),
        cmocka_unit_test(microseconds_round_to_the_nearest_nanosecond),
        cmocka_unit_test(brackets_and_quotes_inside_strings_are_text),
        cmocka_unit_test(every_prefix_is_cut_short_and_yields_only_whole_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
