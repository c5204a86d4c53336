#include "data/diagnosis/causes.h"
#include "tui/manual/manual.h"

void write_findings(void)
{
    static const char *const severities[] = {
        [SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};
    puts(
        "# Findings\n\n"
        "<!-- Written by `make docs` from data/diagnosis/causes.c. -->\n\n"
        "`hotpane doctor`, the Diagnostics pane and the key `w` explain each unknown or doubtful\n"
        "row with one of these findings. There, each has its share of the cost, its evidence, and\n"
        "a fix for the toolchain in use; this page has the general wording. The ids are stable. A\n"
        "finding about under 1% of the cost is only a note.\n\n"
        "| Id | Severity | Finding |\n|---|---|---|");
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        printf("| [`%s`](#%s) | %s | %s |\n", causes[i].id, causes[i].id,
               severities[causes[i].severity], causes[i].title);
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        printf("\n## %s\n\n%s\n\n**Fix:** %s\n", causes[i].id, causes[i].cause, causes[i].fix);
}
