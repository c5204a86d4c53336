#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/base/path.h"

static void normalising(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"/", "/"},
        {"./", "."},
        {"a/..", "."},
        {"/a//b/./c/", "/a/b/c"},
        {"/a/b/../../../c", "/c"},
        {"../../a/../b", "../../b"},
        {"a/../../b", "../b"},
        {"a/.../..b", "a/.../..b"},
        {"C:\\src\\x\\..\\a.c", "C:/src/a.c"},
        {"C:\\..", "C:/"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(path_normalise(&arena, cases[i][0]), cases[i][1]);
        assert_string_equal(path_normalise(&arena, cases[i][1]), cases[i][1]);
    }
    arena_free(&arena);
}

static void splitting(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"a.c", ".", "a.c"},         {"/a.c", "/", "a.c"},
        {"/src/a.c", "/src", "a.c"}, {"C:\\src\\a.c", "C:\\src", "a.c"},
        {"src/", "src", ""},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(path_directory(&arena, cases[i][0]), cases[i][1]);
        assert_string_equal(path_base(cases[i][0]), cases[i][2]);
    }
    arena_free(&arena);
}

static void joining(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"/src", "a.c", "/src/a.c"}, {"/src/", "a.c", "/src/a.c"}, {NULL, "a.c", "a.c"},
        {"", "a.c", "a.c"},          {"/src", "/a.c", "/a.c"},     {"/src", "D:\\a.c", "D:\\a.c"},
        {"/src", "d:a", "/src/d:a"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(path_join(&arena, cases[i][0], cases[i][1]), cases[i][2]);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normalising),
        cmocka_unit_test(splitting),
        cmocka_unit_test(joining),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
