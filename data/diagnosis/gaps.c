#include "data/diagnosis/causes.h"

#include <inttypes.h>

#include "model/base/text.h"
#include "model/profile/builder.h"
#include "model/query/totals.h"

enum {
    EVIDENCE_LIMIT = 40
};

/* Each rank says the same again. */
static bool says_so(const char *text, const char *format)
{
    return string_equal(text, format) && !strchr(format, '%');
}

uint32_t gap_open(struct profile *profile, enum cause cause, const char *subject)
{
    struct gap gap = causes[cause];
    gap.subject = subject;
    return profile_gap(profile, &gap);
}

void gap_set_cause(struct profile *profile, uint32_t gap, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!says_so(profile->gaps.at[gap].cause, format))
        profile->gaps.at[gap].cause = profile_vprintf(profile, format, arguments);
    va_end(arguments);
}

void gap_set_fix(struct profile *profile, uint32_t gap, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!says_so(profile->gaps.at[gap].fix, format))
        profile->gaps.at[gap].fix = profile_vprintf(profile, format, arguments);
    va_end(arguments);
}

void gap_add_evidence(struct profile *profile, uint32_t gap, const char *format, ...)
{
    string_list *evidence = &profile->gaps.at[gap].evidence;
    if (evidence->count == EVIDENCE_LIMIT || (evidence->count && says_so(evidence->at[0], format)))
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *line = profile_vprintf(profile, format, arguments);
    va_end(arguments);
    for (uint32_t i = 0; i < evidence->count; i++)
        if (evidence->at[i] == line)
            return;
    if (line)
        VEC_PUSH(evidence, line);
}

uint32_t gap_skip(struct profile *profile, const char *kind, uint64_t count, double share,
                  const char *reason, ...)
{
    const uint32_t index = gap_open(profile, CAUSE_DATA_SKIPPED, kind);
    struct gap *gap = &profile->gaps.at[index];
    const bool is_new = !gap->skipped_count;
    va_list arguments;
    va_start(arguments, reason);
    gap->cause = is_new ? profile_vprintf(profile, reason, arguments) : gap->cause;
    va_end(arguments);
    gap->skipped_count += MIN(MAX(count, 1), INT64_MAX - gap->skipped_count);
    /* Each call gives a share of its own result, and none of the whole can be more than the most.
     */
    gap->has_stated_share = !isnan(share) && (is_new || gap->has_stated_share);
    gap->stated_share = gap->has_stated_share ? fmin(fmax(gap->stated_share, share), 1) : 0;
    gap->severity = gap->has_stated_share && gap->stated_share < SHARE_THAT_MATTERS
                        ? SEVERITY_NOTE
                        : SEVERITY_WARNING;
    gap->evidence.count = 0;
    gap_add_evidence(profile, index, "%" PRIu64 SKIPPED_WORDS "%s.", gap->skipped_count,
                     string_or(gap->subject, ""));
    return index;
}

void gap_mark_harmless(struct profile *profile, uint32_t gap)
{
    profile->gaps.at[gap].severity = SEVERITY_NOTE;
}

void gap_state_share(struct profile *profile, uint32_t gap, double share)
{
    profile->gaps.at[gap].has_stated_share = true;
    profile->gaps.at[gap].stated_share = share > 0 ? MIN(share, 1) : 0;
}

const char *gap_shell_word(struct profile *profile, const char *word)
{
    struct text text = {0};
    text_add_shell_word(&text, string_or(word, ""));
    return profile_take_text(profile, &text);
}
