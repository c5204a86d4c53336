/* Queries on summed launches and stacks agree with reading them one by one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/profile/builder.h"
#include "model/query/cache.h"
#include "model/query/calls.h"
#include "model/query/longest.h"
#include "model/timeline/timeline.h"

static uint32_t draw(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}

static uint32_t stack_of(struct profile *profile, uint32_t caller, uint32_t number)
{
    static const char *const names[] = {"f0", "f1", "f2"};
    const struct frame frame = {profile_function(profile, &(struct function){names[number]})};
    return profile_stack(profile, caller, profile_frame_location(profile, frame, LINE_EXACT));
}

/* As many launches as samples of the host. A few launches have a sample too. */
static struct profile *random_profile(uint32_t count)
{
    static const char *const tasks[] = {"k0", "k1", "copy"};
    struct profile *profile = profile_new();
    const uint32_t mean =
        profile_metric(profile, &(struct metric){"mean", .combine = COMBINE_MEAN});
    const uint32_t most =
        profile_metric(profile, &(struct metric){"most", .combine = COMBINE_MAXIMUM});
    profile_add_run(profile, &(struct run){"first"});
    profile_add_run(profile, &(struct run){"second"});
    uint64_t state = 1;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t run = 1 + draw(&state, 2);
        const uint32_t task = draw(&state, 3);
        const uint32_t caller = stack_of(profile, 0, draw(&state, 3));
        const struct launch launch = {
            profile_task(profile,
                         &(struct task){tasks[task], task == 2 ? TASK_TRANSFER : TASK_KERNEL}),
            profile_track(profile, &(struct track){run, TRACK_DEVICE, 0, draw(&state, 2)}),
            profile_track(profile, &(struct track){run, TRACK_THREAD, 0, draw(&state, 2)}),
            stack_of(profile, caller, draw(&state, 3)),
            .tensor_operator = profile_operator(profile, tasks[draw(&state, 2)], NULL),
            .is_timed = true,
            .start = i,
            .duration = 1 + draw(&state, 1000)};
        const struct value values[] = {{mean, draw(&state, 100)}, {most, draw(&state, 1 << 20)}};
        const uint32_t index = profile_add_launch(profile, &launch, values, draw(&state, 3));
        const struct sample sample =
            draw(&state, 100)
                ? (struct sample){launch.stack, .track = launch.thread, .is_timed = true, .time = i}
                : (struct sample){caller, .launch = index};
        profile_add_sample(profile, &sample, &(struct value){METRIC_SAMPLES, 1 + draw(&state, 9)},
                           1);
    }
    profile_finish(profile);
    return profile;
}

static void compare_totals(const struct profile *profile, const double *a, const double *b)
{
    for (uint32_t metric = 1; metric < profile->metrics.count; metric++) {
        const double ours = totals_get(profile, a, metric);
        const double theirs = totals_get(profile, b, metric);
        assert_true(isnan(theirs) ? isnan(ours) : fabs(ours - theirs) <= 1e-10 * theirs);
    }
}

static void compare_tables(struct profile *summed, struct profile *plain, const struct query *query)
{
    struct table *ours = table_query(summed, query);
    struct table *theirs = table_query(plain, query);
    if (query->grouping.keys[0] == BY_FUNCTION) {
        table_add_totals(summed, ours);
        table_add_totals(plain, theirs);
    }
    assert_true(theirs->rows.count > 0);
    assert_int_equal(ours->rows.count, theirs->rows.count);
    for (uint32_t i = 0; i < ours->rows.count; i++) {
        compare_totals(plain, ours->rows.at[i].totals, theirs->rows.at[i].totals);
        compare_totals(plain, ours->rows.at[i].total, theirs->rows.at[i].total);
    }
    table_free(ours);
    table_free(theirs);
}

static void compare_timelines(struct profile *summed, struct profile *plain,
                              const struct scope *scope)
{
    const struct timeline *ours = timeline_borrow(summed, scope);
    const struct timeline *theirs = timeline_borrow(plain, scope);
    assert_true(theirs->lanes.count > 0);
    assert_int_equal(ours->lanes.count, theirs->lanes.count);
    for (uint32_t i = 0; i < ours->lanes.count; i++) {
        assert_int_equal(ours->lanes.at[i].track, theirs->lanes.at[i].track);
        assert_int_equal(lane_cover(timeline_lane(ours, i))->total,
                         lane_cover(timeline_lane(theirs, i))->total);
    }
    for (uint32_t i = 1; i < plain->launches.count; i++)
        assert_int_equal(timeline_start(ours, i), timeline_start(theirs, i));
    assert_memory_equal(ours->hides_work, theirs->hides_work, plain->tracks.count);
    cache_give_back(summed, ours);
    cache_give_back(plain, theirs);
}

static void agree_for_each_key_and_filter(void **unused)
{
    (void)unused;
    struct profile *summed = random_profile(PRESUM_LEAST_COUNT);
    struct profile *plain = random_profile(PRESUM_LEAST_COUNT);
    presums_build(summed);
    assert_true(summed->cache->presums.launches.count > 0);
    assert_true(summed->cache->presums.rows[PRESUM_BY_STACK].count > 0);
    const enum group_key keys[] = {BY_TASK,   BY_FUNCTION, BY_LAUNCH,
                                   BY_THREAD, BY_DEVICE,   BY_OPERATOR};
    const struct scope scopes[] = {
        {.is_per_launch = true},
        {.filters = {{BY_TASK, MATCH_NAME, "k1", .is_negated = true}}, .filter_count = 1},
        {.filters = {{BY_FUNCTION, MATCH_NAME, "f1", .is_through = true}}, .filter_count = 1},
        {.filters = {{BY_THREAD, MATCH_NAME, "1"}}, .filter_count = 1, .range = {true, 100, 9000}},
    };
    for (size_t scope = 0; scope < COUNT_OF(scopes); scope++)
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            compare_tables(summed, plain, &(struct query){scopes[scope], {{keys[key]}, 1}});
    for (size_t scope = 1; scope < COUNT_OF(scopes); scope++)
        compare_timelines(summed, plain, &scopes[scope]);
    profile_free(summed);
    profile_free(plain);
}

static void compare_longest(const struct profile *profile, const struct scope *scope,
                            bool is_abridged)
{
    struct table *ours = table_of_longest(profile, scope);
    struct table *all = table_by(profile, scope, BY_LAUNCH);
    const uint32_t metric = totals_main_metric(profile, all->sum);
    table_sort(ours, metric);
    table_sort(all, metric);
    compare_totals(profile, ours->sum, all->sum);
    assert_int_equal(ours->rows.count, is_abridged ? LONGEST_COUNT : all->rows.count);
    uint32_t launches = 0;
    for (uint32_t i = 0; i < all->rows.count; i++)
        launches += all->rows.at[i].id != 0;
    assert_int_equal(ours->left_out, is_abridged ? launches - LONGEST_COUNT : 0);
    for (uint32_t i = 0; i < ours->rows.count; i++) {
        assert_int_equal(ours->rows.at[i].id, all->rows.at[i].id);
        compare_totals(profile, ours->rows.at[i].totals, all->rows.at[i].totals);
    }
    table_free(ours);
    table_free(all);
}

static void the_longest_launches_lead_the_whole_table(void **unused)
{
    (void)unused;
    struct profile *profile = random_profile(3 * LONGEST_FROM_COUNT + 2000);
    presums_build(profile);
    compare_longest(profile, &(struct scope){0}, true);
    /* These copies have samples, which then rank them. */
    compare_longest(profile,
                    &(struct scope){.filters = {{BY_TASK, MATCH_NAME, "copy"}}, .filter_count = 1},
                    false);
    compare_longest(profile,
                    &(struct scope){.filters = {{BY_RANK, MATCH_ID, .id = 2}}, .filter_count = 1},
                    true);
    /* Each run's clock starts with its first launch, and one of the two has each nanosecond. */
    for (int64_t extra = -20; extra <= 20; extra += 40)
        compare_longest(profile, &(struct scope){{true, 100, 100 + LONGEST_FROM_COUNT + extra}},
                        extra > 0);
    profile_free(profile);
}

static void fewer_are_left_alone(void **unused)
{
    (void)unused;
    struct profile *profile = random_profile(PRESUM_LEAST_COUNT - 1);
    presums_build(profile);
    assert_int_equal(profile->cache->presums.launches.count, 0);
    assert_int_equal(profile->cache->presums.rows[PRESUM_BY_STACK].count, 0);
    profile_free(profile);
}

static void long_runs_share_lists_and_keep_their_figures(void **unused)
{
    (void)unused;
    struct profile *profile = profile_new();
    const uint32_t run = profile_add_run(profile, &(struct run){"long"});
    struct launch launch = {profile_task(profile, &(struct task){"k"}),
                            profile_track(profile, &(struct track){run, TRACK_DEVICE})};
    const uint32_t unshared = 1 << 15; /* of two values each */
    for (uint32_t i = 1; i <= 2 * unshared; i++) {
        launch.duration = i % 7;
        profile_add_launch(profile, &launch, NULL, 0);
        if (i == unshared)
            assert_int_equal(profile->values.count, 2 * unshared);
    }
    assert_int_equal(profile->values.count, 2 * (unshared + 7));
    const uint32_t changed = unshared + 7;
    profile_add_launch_value(profile, changed, (struct value){METRIC_BYTES, 1});
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct values values = profile->launches.at[i].values;
        assert_true(profile_value(profile, values, METRIC_GPU_TIME) == i % 7 / NS_PER_SECOND);
        assert_int_equal(isnan(profile_value(profile, values, METRIC_BYTES)) != 0, i != changed);
    }
    profile_free(profile);
}

ORDER(by_high_half, uint64_t, COMPARE(*a >> 32, *b >> 32))

static void the_sort_is_right_and_stable_at_any_length(void **unused)
{
    (void)unused;
    uint64_t state = 1;
    uint64_t items[130];
    for (uint32_t count = 0; count <= COUNT_OF(items); count++) {
        for (uint32_t i = 0; i < count; i++)
            items[i] = pair_key(draw(&state, 20), i);
        sort_nearly_sorted(items, count, sizeof *items, by_high_half, NULL);
        for (uint32_t i = 1; i < count; i++)
            assert_true(items[i - 1] < items[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agree_for_each_key_and_filter), cmocka_unit_test(fewer_are_left_alone),
        cmocka_unit_test(the_longest_launches_lead_the_whole_table),
        cmocka_unit_test(long_runs_share_lists_and_keep_their_figures),
        cmocka_unit_test(the_sort_is_right_and_stable_at_any_length)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
