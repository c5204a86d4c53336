/* `hotpane -report NAME -r DIR`: reports in VTune's column titles and layout, for its scripts. */
#ifndef HOTPANE_TUI_VTUNE_STYLE_H
#define HOTPANE_TUI_VTUNE_STYLE_H

#include "tui/options.h"

/* False with the report's error set, before anything is written, if a flag cannot be honoured. */
bool vtune_style_report(struct report *report, const struct options *options);

#endif
