/* A lane while it is being laid out. Marks mostly come in order, and are then placed as they come.
 * Once one does not, the draft wants them all again, to sort them. */
#ifndef HOTPANE_MODEL_TIMELINE_LANE_DRAFT_H
#define HOTPANE_MODEL_TIMELINE_LANE_DRAFT_H

#include "model/timeline/timeline.h"

enum draft_state {
    DRAFT_IN_ORDER,
    DRAFT_OUT_OF_ORDER,
    DRAFT_GATHERING, /* its marks are coming for the second time */
    DRAFT_DONE,
};

struct lane_draft {
    enum draft_state state;
    uint32_t last_row;
    int64_t last_start;
    int64_t least_spell; /* a shorter gap is not among its `spells` */
    struct lane lane;
    index_list rows;           /* that it has gathered */
    struct idle_spell *spells; /* of a device: its longest */
    uint32_t spell_count;
};

/* `expected` is how many marks will come, or 0. */
struct lane_draft lane_draft_open(const struct placing *placing, enum lane_kind kind,
                                  uint32_t track, uint32_t owner, uint32_t expected);
/* After a pass over its marks. True if it wants another. */
bool lane_draft_end_pass(struct lane_draft *draft);
void idle_spells_offer(struct idle_spell *spells, uint32_t *count, struct idle_spell spell);

/* These four are the rare paths of the functions below. */
bool lane_draft_follows(const struct lane_draft *draft, uint32_t row);
void lane_draft_set_aside(struct lane_draft *draft, uint32_t row);
void lane_draft_note_gap(struct lane_draft *draft, int64_t end);
void lane_open_level(struct lane *lane);

static inline bool lane_draft_takes(struct lane_draft *draft, struct mark mark)
{
    if (draft->state != DRAFT_IN_ORDER ||
        (mark.start <= draft->last_start && !lane_draft_follows(draft, mark.row))) {
        lane_draft_set_aside(draft, mark.row);
        return false;
    }
    draft->last_row = mark.row;
    draft->last_start = mark.start;
    return true;
}

/* For a lane that has levels. */
__attribute__((always_inline)) static inline void lane_draft_stack(struct lane_draft *draft,
                                                                   struct mark mark)
{
    struct lane *lane = &draft->lane;
    if (!lane_draft_takes(draft, mark))
        return;
    uint32_t level = 0;
    while (level < lane->levels.count && lane->levels.at[level].end > mark.start)
        level++;
    if (level == lane->levels.count)
        lane_open_level(lane);
    if (level < LANE_LEVEL_LIMIT)
        band_append(&lane->levels.at[level], mark);
    if (lane->levels.count > 1)
        band_cover(&lane->cover, mark);
}

/* For one that has none. */
__attribute__((always_inline)) static inline void lane_draft_cover(struct lane_draft *draft,
                                                                   struct mark mark)
{
    if (!lane_draft_takes(draft, mark))
        return;
    if (mark.start - draft->lane.cover.end > draft->least_spell)
        lane_draft_note_gap(draft, mark.start);
    band_cover(&draft->lane.cover, mark);
}

#endif
