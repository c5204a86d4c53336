#include <locale.h>

#include "tui/commands.h"
#include "tui/signals.h"

#pragma weak command_view
#pragma weak command_pack
#pragma weak command_collect
#pragma weak command_self_check

static int run(const struct options *options)
{
    static int (*const commands[COMMAND_COUNT])(const struct options *) = {
        [COMMAND_VIEW] = command_view,       [COMMAND_DEMO] = command_view,
        [COMMAND_REPORT] = command_report,   [COMMAND_DOCTOR] = command_doctor,
        [COMMAND_DIFF] = command_view,       [COMMAND_PACK] = command_pack,
        [COMMAND_COLLECT] = command_collect, [COMMAND_SELF_CHECK] = command_self_check,
    };
    if (options->wants_help)
        print_help(stdout);
    else if (options->wants_version)
        puts("hotpane " HOTPANE_VERSION);
    else if (!commands[options->command])
        return options->command == COMMAND_DIFF ? command_diff(options) : command_report(options);
    else
        return commands[options->command](options);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    /* Only the character set: numbers keep their decimal point. */
    setlocale(LC_CTYPE, "");
    signals_install();
    struct options options;
    struct error error;
    const int status = options_parse(&options, argc, argv, &error) ? run(&options) : fail(&error);
    options_free(&options);
    return status;
}
