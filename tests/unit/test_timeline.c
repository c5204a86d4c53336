#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "model/analysis/verdict.h"
#include "model/profile/builder.h"
#include "model/timeline/timeline.h"

#define DEVICE 1
#define THREAD 2

static struct profile *new_run(struct run run)
{
    struct profile *profile = profile_new();
    const uint32_t row = profile_add_run(profile, &run);
    profile_track(profile, &(struct track){row, TRACK_DEVICE});
    profile_track(profile, &(struct track){row, TRACK_THREAD});
    return profile;
}

/* A start below 0 is unknown. */
static uint32_t add_kernel(struct profile *profile, int64_t start, int64_t duration)
{
    const struct launch launch = {profile_task(profile, &(struct task){"k"}), DEVICE,
                                  .is_timed = start >= 0, .start = start, .duration = duration};
    return profile_add_launch(profile, &launch, NULL, 0);
}

static struct verdict judge(struct profile *profile)
{
    profile_finish(profile);
    return verdict_judge(profile, NULL, NULL, &profile->arena);
}

static void cover_equals_a_count_of_busy_nanoseconds(void **state)
{
    (void)state;
    struct profile *profile = new_run((struct run){.has_range = true, .end = 1000});
    bool is_busy[1000] = {0};
    for (int64_t i = 0; i < 60; i++) {
        const int64_t start = i * i * 7919 % 970;
        add_kernel(profile, start, i * 31 % 23);
        for (int64_t at = start; at < start + i * 31 % 23; at++)
            is_busy[at] = true;
    }
    profile_finish(profile);
    struct timeline *timeline = timeline_build(profile, &(struct scope){0});
    for (uint32_t lane = 0; lane < timeline->lanes.count; lane++) {
        for (int64_t from = 0; from < 960; from += 3) {
            int64_t expected = 0;
            for (int64_t at = from; at < from + from % 40; at++)
                expected += is_busy[at];
            const struct band *cover = lane_cover(&timeline->lanes.at[lane]);
            assert_int_equal(band_coverage(cover, from, from + from % 40).covered, expected);
        }
    }
    assert_int_equal(timeline->lanes.count, 2);
    timeline_free(timeline);
    profile_free(profile);
}

static void steps_visit_launches_that_start_together_and_gaps_are_ranked(void **state)
{
    (void)state;
    struct profile *profile = new_run((struct run){0});
    const int64_t starts[] = {0, 0, 0, 20, 100, 130};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        add_kernel(profile, starts[i], 10);
    profile_finish(profile);
    struct timeline *timeline = timeline_build(profile, &(struct scope){0});
    struct launch_set set = timeline_launches(timeline, 1);
    struct mark at = {0};
    for (uint32_t launch = 1; launch <= COUNT_OF(starts); launch++) {
        at = band_row_mark(&set.cover, launch_set_step(&set, at.row, at.start, true));
        assert_int_equal(at.row, launch);
    }
    assert_int_equal(launch_set_step(&set, at.row, at.start, true), 0);
    assert_int_equal(launch_set_step(&set, 3, 0, false), 2);
    assert_int_equal(timeline->idle_spells.count, 3);
    assert_true(timeline->idle_spells.at[0].start == 30 && timeline->idle_spells.at[1].end == 130);
    launch_set_free(&set);
    timeline_free(timeline);
    profile_free(profile);
}

static void series_of_replayed_launches_join_into_one_plot(void **state)
{
    (void)state;
    struct profile *profile = new_run((struct run){.is_replayed = true});
    for (int i = 0; i < 2; i++) {
        const struct series series = {"busy", .track = DEVICE,
                                      .launch = add_kernel(profile, -1, 100)};
        const uint32_t row = profile_add_series(profile, &series);
        profile_add_point(profile, row, 50, 10 + 40 * i);
        profile_add_point(profile, row, 100, 30 + 40 * i);
    }
    const struct verdict verdict = judge(profile);
    assert_true(verdict.bound == BOUND_UNKNOWN && strstr(verdict.text, "replayed"));
    struct timeline *timeline = timeline_build(profile, &(struct scope){0});
    assert_true(timeline->is_sequence && timeline->length == 200 && timeline->counters.count == 1);
    double means[3];
    struct plot plot = plot_build(timeline, &timeline->counters.at[0]);
    plot_means(&plot, (const int64_t[]){25, 125, 200, 300}, 3, means);
    plot_free(&plot);
    assert_true(means[0] == 30 && fabs(means[1] - 190.0 / 3) < 1e-9 && isnan(means[2]));
    timeline_free(timeline);
    profile_free(profile);
}

static void figures_that_the_tool_states_win(void **state)
{
    (void)state;
    struct profile *profile = new_run(
        (struct run){.elapsed_seconds = 2, .gpu_busy_seconds = 0.5, .is_gpu_busy_estimated = true});
    add_kernel(profile, 0, 1000);
    const struct verdict verdict = judge(profile);
    assert_true(verdict.elapsed == 2 && verdict.gpu_busy == 25 && verdict.is_gpu_busy_estimated);
    assert_int_equal(verdict.bound, BOUND_CPU);
    assert_non_null(strstr(verdict.detail, "Start-up and the time after"));
    profile_free(profile);
}

static void idle_time_goes_to_the_innermost_span(void **state)
{
    (void)state;
    struct profile *profile = new_run((struct run){0});
    const uint32_t outer =
        profile_add_span(profile, &(struct span){THREAD, 0, SPAN_OPERATOR, "main", 0, 1000});
    profile_add_span(profile, &(struct span){THREAD, outer, SPAN_OPERATOR, "load", 0, 600});
    profile_add_span(profile, &(struct span){THREAD, outer, SPAN_WAIT, "sync", 700, 900});
    add_kernel(profile, 500, 400);
    const struct verdict verdict = judge(profile);
    struct idle_cause idle[4];
    assert_int_equal(activities_blame(profile, NULL, idle, COUNT_OF(idle)), 2);
    assert_string_equal(idle[0].name, "load");
    assert_true(idle[0].seconds == 500e-9 && idle[1].seconds == 100e-9);
    assert_non_null(strstr(verdict.detail, "first kernel took 500 ns"));
    profile_free(profile);
}

static void cpu_samples_count_only_while_the_gpu_is_idle(void **state)
{
    (void)state;
    struct profile *profile = new_run((struct run){0});
    add_kernel(profile, 100, 100);
    for (int64_t time = 0; time < 200; time += 50) {
        const struct function function = {time < 100 ? "prepare" : "spin"};
        const struct frame frame = {profile_function(profile, &function)};
        const struct sample sample = {
            profile_stack(profile, 0, profile_frame_location(profile, frame, LINE_EXACT)),
            .track = THREAD, .is_timed = true, .time = time};
        profile_add_sample(profile, &sample, &(struct value){METRIC_CPU_TIME, 0.25}, 1);
    }
    profile_finish(profile);
    struct idle_cause idle[4];
    assert_int_equal(activities_blame(profile, NULL, idle, COUNT_OF(idle)), 1);
    assert_true(idle[0].seconds == 0.5);
    assert_string_equal(idle[0].name, "prepare");
    profile_free(profile);
}

static void a_hint_never_changes_the_cover(void **state)
{
    (void)state;
    struct intervals intervals = {0};
    for (int64_t start = 5; start < 900; start += 9)
        intervals_cover(&intervals, start, start + start % 7);
    uint32_t hint = 5000;
    for (int64_t i = 0; i < 2000; i++) {
        const int64_t from = i % 3 ? i % 950 : i * 7919 % 950;
        assert_int_equal(intervals_covered_near(&intervals, from, from + i % 40, &hint),
                         intervals_coverage(&intervals, from, from + i % 40).covered);
    }
    VEC_FREE(&intervals.marks);
}

static void compare_with_intervals(const struct band *band, const struct intervals *intervals)
{
    assert_int_equal(band_count(band), intervals->marks.count);
    for (int64_t from = -3; from < 3100; from += 7) {
        const int64_t edges[] = {from, from + 1, from + 1 + from * from % 500, from + 600};
        struct coverage ours[3];
        struct coverage theirs[3];
        band_coverages(band, edges, 3, ours);
        intervals_coverages(intervals, edges, 3, theirs);
        assert_memory_equal(ours, theirs, sizeof ours);
        assert_int_equal(band_first_from(band, from), marks_first_from(&intervals->marks, from));
    }
}

static void a_band_answers_as_intervals_do_in_whatever_order_launches_come(void **state)
{
    (void)state;
    for (int64_t stride = 1; stride <= 7; stride += 6) {
        struct profile *profile = new_run((struct run){.has_range = true, .end = 4000});
        mark_list marks = {0};
        for (int64_t i = 0; i < 300; i++) {
            const int64_t start = i * stride % 300 * 10;
            const int64_t duration = i * i % 5 ? i % 11 : i % 37;
            VEC_PUSH(&marks, (struct mark){start, start + duration,
                                           .row = add_kernel(profile, start, duration)});
        }
        profile_finish(profile);
        marks_sort(&marks);
        struct intervals cover = {0};
        struct intervals top = {0};
        for (uint32_t i = 0; i < marks.count; i++) {
            intervals_cover(&cover, marks.at[i].start, marks.at[i].end);
            if (marks.at[i].start >= intervals_end(&top))
                intervals_append(&top, marks.at[i]);
        }
        struct timeline *timeline = timeline_build(profile, &(struct scope){0});
        assert_true(cover.marks.count > 4 * BAND_STRIDE && cover.marks.count < top.marks.count);
        compare_with_intervals(lane_cover(&timeline->lanes.at[0]), &cover);
        compare_with_intervals(lane_cover(&timeline->lanes.at[1]), &cover);
        compare_with_intervals(&timeline->lanes.at[1].levels.at[0], &top);
        VEC_FREE(&marks);
        VEC_FREE(&cover.marks);
        VEC_FREE(&top.marks);
        timeline_free(timeline);
        profile_free(profile);
    }
}

/* Two threads take turns, and a third follows them. Each call has a callee, given first or last. */
static void lanes_of_spans_are_whole_whenever_they_are_asked_for(void **state)
{
    (void)state;
    const int64_t call_counts[] = {50, 70000};
    for (size_t variant = 0; variant < 2 * COUNT_OF(call_counts); variant++) {
        const int64_t calls = call_counts[variant / 2];
        struct profile *profile = new_run((struct run){.has_range = true, .end = 1});
        uint32_t threads[3];
        for (uint32_t i = 0; i < 3; i++)
            threads[i] = profile_track(profile, &(struct track){1, TRACK_THREAD, .id = 1 + i});
        for (int64_t i = 0; i < 3 * calls; i++)
            for (size_t part = variant; part < variant + 2; part++)
                profile_add_span(profile, &(struct span){threads[i < 2 * calls ? i % 2 : 2],
                                                         .name = "f", .start = 10 * i + part % 2,
                                                         .end = 10 * i + 7 - 3 * (part % 2)});
        profile_finish(profile);
        struct timeline *timeline = timeline_build(profile, &(struct scope){0});
        assert_int_equal(timeline->length, 30 * calls - 3);
        assert_int_equal(timeline->lanes.count, 3);
        /* Only the two that share their rows are too many to leave for later. */
        assert_int_equal(timeline->lanes.at[0].levels.count, calls > 50 ? 2 : 0);
        assert_int_equal(timeline->lanes.at[2].levels.count, 0);
        for (uint32_t i = 6; i-- > 0;) {
            const struct lane *lane = timeline_lane(timeline, i % 3);
            assert_int_equal(lane->levels.count, 2);
            assert_int_equal(lane_cover(lane)->total, 7 * calls);
            assert_int_equal(lane->levels.at[1].total, 3 * calls);
        }
        timeline_free(timeline);
        profile_free(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cover_equals_a_count_of_busy_nanoseconds),
        cmocka_unit_test(steps_visit_launches_that_start_together_and_gaps_are_ranked),
        cmocka_unit_test(lanes_of_spans_are_whole_whenever_they_are_asked_for),
        cmocka_unit_test(series_of_replayed_launches_join_into_one_plot),
        cmocka_unit_test(a_band_answers_as_intervals_do_in_whatever_order_launches_come),
        cmocka_unit_test(a_hint_never_changes_the_cover),
        cmocka_unit_test(figures_that_the_tool_states_win),
        cmocka_unit_test(idle_time_goes_to_the_innermost_span),
        cmocka_unit_test(cpu_samples_count_only_while_the_gpu_is_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
