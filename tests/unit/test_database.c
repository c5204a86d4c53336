#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "data/io/database.h"
#include "data/io/database_image.h"

/* Each table has an index and a view, and a definition that outgrows a small page. */
static struct text image_of(int page_size, const char *encoding, int tables)
{
    struct text image = {0};
    struct text sql = {0};
    text_printf(&sql, "PRAGMA page_size = %d; PRAGMA encoding = '%s'; BEGIN;", page_size, encoding);
    for (int i = 0; i < tables; i++)
        text_printf(&sql,
                    "CREATE TABLE table%d(cost%*s); CREATE INDEX index%d ON table%d(cost);"
                    "CREATE VIEW view%d AS SELECT cost AS price FROM table%d;",
                    i, i * 37 % 900, "", i, i, i, i);
    text_add(&sql, "COMMIT");
    sqlite3 *database = NULL;
    assert_int_equal(database_image_create(&image, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql.bytes, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    text_free(&sql);
    return image;
}

static bool has(const struct input *input, const char *kind, int number)
{
    char name[32];
    snprintf(name, sizeof name, "%s%d", kind, number);
    return database_input_has(input, name);
}

static void tables_and_views_are_found_in_any_layout(void **state)
{
    (void)state;
    const int page_sizes[] = {512, 4096, 65536};
    const char *const encodings[] = {"UTF-8", "UTF-16le", "UTF-16be"};
    for (int variant = 0; variant < 9; variant++) {
        const int count = variant % 3 == 2 ? 20 : 150;
        struct text image = image_of(page_sizes[variant % 3], encodings[variant / 3], count);
        struct input input = {"x", .data = (const uint8_t *)image.bytes, .size = image.length};
        for (int i = 0; i <= count; i++) {
            assert_int_equal(has(&input, "TABLE", i), i < count);
            assert_int_equal(has(&input, "view", i), i < count);
            assert_false(has(&input, "index", i));
        }
        input.size -= (size_t)page_sizes[variant % 3];
        assert_false(has(&input, "table", 0));
        text_free(&image);
    }
}

static void a_database_in_memory_has_its_columns(void **state)
{
    (void)state;
    struct text image = image_of(1024, "UTF-8", 3);
    struct error error;
    sqlite3 *database = database_open(
        &(struct input){"x", .data = (const uint8_t *)image.bytes, .size = image.length}, &error);
    assert_non_null(database);
    assert_true(database_has_table(database, "table2") && database_has_table(database, "VIEW2"));
    assert_false(database_has_table(database, "view3") || database_has_table(database, "index2"));
    assert_true(database_has_column(database, "table1", "cost"));
    assert_true(database_has_column(database, "view1", "Price"));
    assert_false(database_has_column(database, "view1", "cost"));
    assert_false(database_has_column(database, "table1", "price"));
    database_close(database);
    text_free(&image);
}

static void damage_invents_no_table(void **state)
{
    (void)state;
    struct text image = image_of(512, "UTF-8", 12);
    const struct input input = {"x", .data = (const uint8_t *)image.bytes, .size = image.length};
    for (size_t at = 0; at < image.length; at += at < 600 ? 1 : 7) {
        const char own = image.bytes[at];
        for (int value = -1; value <= 1; value++) {
            image.bytes[at] = (char)value;
            assert_false(has(&input, "index", 5));
        }
        image.bytes[at] = own;
    }
    text_free(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_and_views_are_found_in_any_layout),
        cmocka_unit_test(a_database_in_memory_has_its_columns),
        cmocka_unit_test(damage_invents_no_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
