#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "data/io/csv.h"
#include "data/io/number.h"
#include "model/base/text.h"

static const char *const needed[] = {"Task|Kernel_Name", "Value", NULL};

/* Each row as "name=value;", or the error. */
static void expect(const char *content, bool is_whole, const char *expected)
{
    const struct input input = {"t.csv", .data = (const uint8_t *)content, .size = strlen(content)};
    struct text rows = {0};
    struct error error;
    struct csv csv;
    csv_open(&csv, &input, 0, input.size, needed, &error);
    while (csv_next(&csv)) {
        const int column = csv_column(&csv, "Value");
        uint64_t whole = 0;
        double number = 0;
        text_printf(&rows, "%s=", string_or(csv_text(&csv, csv_column(&csv, needed[0])), ""));
        if (is_whole && csv_unsigned(&csv, column, &whole))
            text_printf(&rows, "%llu", (unsigned long long)whole);
        if (!is_whole && csv_number(&csv, column, &number))
            text_printf(&rows, "%.10g", number);
        text_add(&rows, csv.is_short ? "(short);" : ";");
    }
    if (csv_close(&csv))
        assert_string_equal(text_string(&rows), expected);
    else if (!string_starts_with(error.message, expected))
        fail_msg("%s", error.message);
    text_free(&rows);
}

static void layouts_give_the_same_rows(void **state)
{
    (void)state;
    static const char *const layouts[] = {
        "Kernel_Name,Value\n\"f(a, b)\",1.5\ng,2\n",
        "\xef\xbb\xbfkernel name;VALUE\r\nf(a, b);1,5\r\n;\r\n\r\ng;2",
        "A \"title\nwar: log, line\n\nValue\tTask\t\n 1.5 \tf(a, b)\t\n# note\n2\tg\t\n",
        "sep=|\rTask|Value\r---|---\rf(a, b)|15E-1\r  \rTask|Value\r\" g \"|2\r",
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        expect(layouts[i], false, "f(a, b)=1.5;g=2;");
}

/* Plain rows take a short cut, and must hand all others over whole. */
static void plain_rows_mix_with_others(void **state)
{
    (void)state;
    expect("Task,Value\na,1\r\n\"b\",\"2\"\n\"c\"\"d\",3\n\"e\nf\",4\n g ,5\n\" "
           "h\",6\ni,7\rj,8\n\"\",9\nk\nl,\nm\"n,0\n",
           true, "a=1;b=2;c\"d=3;e\nf=4;g=5;h=6;i=7;j=8;=9;k=(short);l=;m\"n=0;");
}

static void other_cells_settle_the_decimal_mark(void **state)
{
    (void)state;
    expect("Task;Value\na;1,234\nb;0,5\n", false, "a=1.234;b=0.5;");
    expect("Task;Value\na;1,234\nb;0.5\n", false, "a=1234;b=0.5;");
    expect("Task;Value;Other\na;1.234;2,5\n", false, "a=1234;");
    expect("Task,Value\na,1.234\nb,1 234.5\nc,N/A\n", false, "a=1.234;b=1234.5;c=;");
    expect("Task;Value\r\n\r\na;1,234\r\n", false,
           "t.csv: line 3: \"1,234\" in column \"Value\" c");
}

static void whole_numbers_are_exact_or_refused(void **state)
{
    (void)state;
    expect("Task,Value\na,18446744073709551615\nb,0x1F\nc,7.0\nd,\"1,234\"\ne,1.25E+2\n", true,
           "a=18446744073709551615;b=31;c=7;d=1234;e=125;");
    expect("Task,Value\na,1.7E+15\n", true, "t.csv: line 2: \"1.7E+15\" in column \"Value\" has b");
    expect("Task,Value\na,18446744073709551616\n", true, "t.csv: line 2:");
    expect("Task,Value\na,-1\n", true, "t.csv: line 2:");
    expect("Task,Value\na,1.5\n", true, "t.csv: line 2:");
}

static void damage_is_reported(void **state)
{
    (void)state;
    expect("Task,Value\na,1\nb", false, "a=1;b=(short);");
    expect("Value,Task\n1,\"a\nb\"\n2,\"cut", false, "a\nb=1;cut=2(short);");
    expect("Task,Value\na,fast\n", false, "t.csv: line 2: \"fast\" in column \"Value\" is not a");
    expect("Task,Other\n", false, "t.csv: no header row has the columns Task, Value.");
}

static void figures_of_any_length_round_as_strtod_does(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        char text[24] = "";
        const int length = 2 + i % 19;
        for (int k = 0; k < length; k++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            text[k] = (char)('0' + (seed >> 33) % 10);
        }
        text[i / 19 % length] = '.';
        double value = 0;
        assert_int_equal(number_parse(text, '.', &value), NUMBER_OK);
        assert_true(value == strtod(text, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_give_the_same_rows),
        cmocka_unit_test(plain_rows_mix_with_others),
        cmocka_unit_test(other_cells_settle_the_decimal_mark),
        cmocka_unit_test(whole_numbers_are_exact_or_refused),
        cmocka_unit_test(figures_of_any_length_round_as_strtod_does),
        cmocka_unit_test(damage_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
