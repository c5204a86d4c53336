#include "model/timeline/lane_draft.h"

static enum mark_source source_of(enum lane_kind kind)
{
    return kind <= LANE_COMMANDS ? MARKS_OF_LAUNCHES
           : kind == LANE_CPU    ? MARKS_OF_WORK
           : kind == LANE_WAITS  ? MARKS_OF_WAITS
                                 : MARKS_OF_SPANS;
}

static void start_empty(struct lane_draft *draft)
{
    lane_free(&draft->lane);
    draft->last_start = -1;
    draft->least_spell = draft->spells ? 0 : INT64_MAX;
    draft->spell_count = 0;
}

struct lane_draft lane_draft_open(const struct placing *placing, enum lane_kind kind,
                                  uint32_t track, uint32_t owner, uint32_t expected)
{
    struct lane_draft draft = {.lane = {kind, track, owner, .cover = {placing, source_of(kind)}}};
    if (kind == LANE_DEVICE)
        draft.spells = alloc_zeroed(IDLE_SPELL_COUNT, sizeof *draft.spells);
    start_empty(&draft);
    if (expected && lane_has_launches(&draft.lane))
        lane_open_level(&draft.lane);
    if (expected)
        band_reserve(draft.lane.levels.count ? draft.lane.levels.at : &draft.lane.cover, expected);
    return draft;
}

void idle_spells_offer(struct idle_spell *spells, uint32_t *count, struct idle_spell spell)
{
    INSERT_SORTED(spells, *count, IDLE_SPELL_COUNT, spell, i,
                  spell.end - spell.start > spells[i].end - spells[i].start);
}

void lane_draft_note_gap(struct lane_draft *draft, int64_t end)
{
    if (!band_count(&draft->lane.cover))
        return;
    idle_spells_offer(draft->spells, &draft->spell_count,
                      (struct idle_spell){0, draft->lane.cover.end, end});
    const struct idle_spell *least = &draft->spells[IDLE_SPELL_COUNT - 1];
    draft->least_spell = draft->spell_count == IDLE_SPELL_COUNT ? least->end - least->start : 0;
}

bool lane_draft_follows(const struct lane_draft *draft, uint32_t row)
{
    return marks_compare(band_row_mark(&draft->lane.cover, draft->last_row),
                         band_row_mark(&draft->lane.cover, row)) <= 0;
}

void lane_draft_set_aside(struct lane_draft *draft, uint32_t row)
{
    if (draft->state == DRAFT_GATHERING)
        VEC_PUSH(&draft->rows, row);
    else if (draft->state == DRAFT_IN_ORDER)
        draft->state = DRAFT_OUT_OF_ORDER;
}

void lane_open_level(struct lane *lane)
{
    for (uint32_t i = 0; lane->levels.count == 1 && i < band_count(&lane->levels.at[0]); i++)
        band_cover(&lane->cover, band_mark(&lane->levels.at[0], i));
    if (lane->levels.count < LANE_LEVEL_LIMIT)
        VEC_PUSH(&lane->levels, (struct band){lane->cover.placing, lane->cover.source});
}

ORDER(by_size, int64_t, COMPARE(*a, *b))

/* Samples of other events have no length, so each gets the usual distance between two. */
static void widen_samples(struct band *band, index_list *rows)
{
    int64_t distances[255];
    const uint32_t count = MIN(rows->count - 1, (uint32_t)COUNT_OF(distances));
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *row = &rows->at[(uint64_t)i * (rows->count - 1) / count];
        distances[i] = band_row_mark(band, row[1]).end - band_row_mark(band, row[0]).end;
    }
    sort_items(distances, count, sizeof *distances, by_size, NULL);
    band->sample_width = count ? MAX(distances[count / 2], 0) : 0;
    band_sort_rows(band, rows);
}

static void place_gathered(struct lane_draft *draft)
{
    struct band *cover = &draft->lane.cover;
    const bool has_levels = lane_has_launches(&draft->lane) || cover->source == MARKS_OF_SPANS;
    band_sort_rows(cover, &draft->rows);
    if (draft->lane.kind == LANE_CPU)
        widen_samples(cover, &draft->rows);
    draft->state = DRAFT_IN_ORDER;
    for (uint32_t i = 0; i < draft->rows.count; i++)
        if (has_levels)
            lane_draft_stack(draft, band_row_mark(cover, draft->rows.at[i]));
        else
            lane_draft_cover(draft, band_row_mark(cover, draft->rows.at[i]));
    VEC_FREE(&draft->rows);
}

bool lane_draft_end_pass(struct lane_draft *draft)
{
    if (draft->state == DRAFT_OUT_OF_ORDER) {
        start_empty(draft);
        draft->state = DRAFT_GATHERING;
        return true;
    }
    if (draft->rows.count)
        place_gathered(draft);
    draft->state = DRAFT_DONE;
    return false;
}
