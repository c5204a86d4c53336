#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <locale.h>
#include <math.h>

#include "render/canvas.h"

/* Frees the screen too. */
static void expect(struct screen *screen, const char *expected)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    assert_non_null(file);
    screen_dump(screen, file);
    assert_int_equal(fclose(file), 0);
    assert_string_equal(text, expected);
    free(text);
    screen_free(screen);
}

static void text_that_does_not_fit_ends_in_an_ellipsis(void **state)
{
    (void)state;
    struct screen screen = {0};
    const struct canvas canvas = screen_reset(&screen, 5, 4);
    assert_int_equal(canvas_text(canvas, 0, 0, ROLE_PLAIN, "exact"), 5);
    canvas_text(canvas, 0, 1, ROLE_PLAIN, "longer");
    canvas_text(canvas, 1, 2, ROLE_PLAIN, "行列式");
    canvas_text_right(canvas, 5, 3, ROLE_PLAIN, "行\033");
    expect(&screen, "exact\nlong…\n 行 …\n  行\xef\xbf\xbd\n");
}

static void a_long_name_keeps_both_ends(void **state)
{
    (void)state;
    struct screen screen = {0};
    assert_int_equal(canvas_name(screen_reset(&screen, 20, 1), 0, 0, 15, ROLE_PLAIN,
                                 "multiply_in_tiles<float, 32>"),
                     15);
    expect(&screen, "multi…loat, 32>\n");
}

static void half_of_a_wide_character_cannot_stay(void **state)
{
    (void)state;
    struct screen screen = {0};
    const struct canvas canvas = screen_reset(&screen, 5, 1);
    canvas_text(canvas, 0, 0, ROLE_PLAIN, "行列z");
    canvas_text(canvas, 1, 0, ROLE_PLAIN, "ab");
    expect(&screen, " ab z\n");
}

static int cells_of_bar(double share)
{
    struct screen screen = {0};
    int count = 0;
    canvas_bar(screen_reset(&screen, 12, 1), 0, 0, 8, ROLE_PLAIN, share, false);
    for (int x = 0; x < screen.width; x++)
        count += screen.cells[x].character != ' ';
    screen_free(&screen);
    return count;
}

static void any_share_above_nothing_shows(void **state)
{
    (void)state;
    assert_int_equal(cells_of_bar(0), 0);
    assert_int_equal(cells_of_bar(NAN), 0);
    assert_int_equal(cells_of_bar(1e-9), 1);
    assert_int_equal(cells_of_bar(0.5), 4);
    assert_int_equal(cells_of_bar(7), 8);
}

static void an_ascii_screen_has_one_stand_in_for_each_glyph(void **state)
{
    (void)state;
    struct screen screen = {.is_ascii = true};
    canvas_text(screen_reset(&screen, 9, 1), 0, 0, ROLE_PLAIN, "▶█─…行x");
    expect(&screen, ">#-~?x\n");
}

static void nothing_is_drawn_outside_a_part(void **state)
{
    (void)state;
    for (int x = -4; x < 8; x++) {
        for (int y = -2; y < 4; y++) {
            struct screen screen = {0};
            const struct canvas whole = screen_reset(&screen, 7, 3);
            const struct canvas part = canvas_part(whole, 2, 1, 3, 1);
            canvas_fill(whole, ROLE_PLAIN, '.');
            canvas_text(part, x, y, ROLE_PLAIN, "a行列 and more");
            canvas_text_right(part, x, y, ROLE_PLAIN, "行列");
            canvas_name(part, x, y, 14, ROLE_PLAIN, "a name that is too long");
            canvas_bar(part, x, y, 9, ROLE_PLAIN, 0.5, true);
            canvas_rule(part, y, "title");
            canvas_fill(canvas_part(part, x, y, 99, 99), ROLE_PLAIN, '#');
            canvas_fill(part, ROLE_PLAIN, 'x');
            expect(&screen, ".......\n..xxx..\n.......\n");
        }
    }
}

int main(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_that_does_not_fit_ends_in_an_ellipsis),
        cmocka_unit_test(a_long_name_keeps_both_ends),
        cmocka_unit_test(half_of_a_wide_character_cannot_stay),
        cmocka_unit_test(any_share_above_nothing_shows),
        cmocka_unit_test(an_ascii_screen_has_one_stand_in_for_each_glyph),
        cmocka_unit_test(nothing_is_drawn_outside_a_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
