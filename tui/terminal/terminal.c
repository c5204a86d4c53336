#include "tui/terminal/terminal.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <resolv.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "tui/terminal/editor.h"
#include "tui/terminal/signals.h"
#include "tui/terminal/terminfo.h"

enum {
    ESCAPE_DELAY_MS = 40,
    PAST_THE_LAST_ROW = 998, /* terminals stop at their last */
    MOUSE_RUN_LIMIT = 8,
};

static struct {
    SCREEN *screen;
    struct termios modes;
    attr_t attributes[ROLE_COUNT];
    short pairs[ROLE_COUNT];
    /* What undoes our modes, ready for a signal handler, which cannot call ncurses. */
    char farewell[256];
    size_t farewell_length;
    bool uses_mouse;
    MEVENT mouse_run[MOUSE_RUN_LIMIT]; /* newest first */
    size_t mouse_run_length;
    mbstate_t typed; /* the part of a character that has come */
} terminal;

/* term.h would define some five hundred macros with names like `lines` and `columns`. */
int tputs(const char *string, int line_count, int (*put)(int));

static int add_to_farewell(int character)
{
    if (terminal.farewell_length < sizeof terminal.farewell)
        terminal.farewell[terminal.farewell_length++] = (char)character;
    return character;
}

static void send_raw(const char *bytes, size_t size)
{
    for (ssize_t written; size && (written = write(STDOUT_FILENO, bytes, size)) > 0;
         size -= (size_t)written)
        bytes += written;
}

static void restore_in_emergency(void)
{
    static const char mouse_off[] = "\033[?1006;1000l";
    if (terminal.uses_mouse)
        send_raw(mouse_off, strlen(mouse_off));
    send_raw(terminal.farewell, terminal.farewell_length);
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
}

static void prepare_farewell(void)
{
    static const char *const capabilities[] = {"sgr0", "el", "cnorm", "rmkx", "rmcup"};
    terminal.farewell_length = 0;
    /* With no second screen ours stays, and the shell needs an empty line below it. */
    if (tigetstr("cup"))
        tputs(tiparm(tigetstr("cup"), PAST_THE_LAST_ROW, 0), 1, add_to_farewell);
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (tigetstr(capabilities[i]))
            tputs(tigetstr(capabilities[i]), 1, add_to_farewell);
    signals_on_exit(restore_in_emergency);
}

static void choose_colours(enum theme_choice theme)
{
    static const enum palette palettes[] = {[THEME_AUTO] = PALETTE_ANY,
                                            [THEME_DARK] = PALETTE_DARK,
                                            [THEME_LIGHT] = PALETTE_LIGHT,
                                            [THEME_NONE] = PALETTE_BASIC};
    const bool is_declined =
        theme == THEME_NONE || (theme == THEME_AUTO && *string_or(getenv("NO_COLOR"), ""));
    const bool has_colour =
        !is_declined && has_colors() && start_color() == OK && use_default_colors() == OK;
    const enum palette palette = COLORS >= 256 ? palettes[theme] : PALETTE_BASIC;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const short colour = role_styles[role].colours[palette];
        terminal.attributes[role] = role_styles[role].is_bold ? A_BOLD : A_NORMAL;
        if (has_colour && colour >= 0 && init_pair((short)(role + 1), colour, -1) == OK)
            terminal.pairs[role] = (short)(role + 1);
    }
}

static SCREEN *open_screen(const char **substitute)
{
    const char *const types[] = {getenv("TERM"), "xterm-256color", "xterm", "vt100"};
    SCREEN *screen = newterm(NULL, stdout, stdin);
    *substitute = NULL;
    for (size_t i = 0; !screen && i < COUNT_OF(types); i++) {
        terminfo_use_builtin(string_or(types[i], ""));
        screen = newterm(string_or(types[i], ""), stdout, stdin);
        *substitute = i ? types[i] : NULL;
    }
    return screen;
}

static void end_the_wait(int number)
{
    (void)number;
}

bool terminal_open(enum theme_choice theme, const char **substitute, struct error *error)
{
    /* A login script may have exported these, and they would pin the size for good. */
    use_env(FALSE);
    use_tioctl(TRUE);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = end_the_wait, .sa_flags = SA_RESTART},
              NULL);
    tcgetattr(STDIN_FILENO, &terminal.modes);
    terminal.screen = open_screen(substitute);
    if (!terminal.screen)
        return error_set(
            error, "the terminal cannot be set up. Set TERM, or use `hotpane report summary`.");
    prepare_farewell();
    /* Until it has been left once, ncurses 6 writes after each move of the cursor, and a frame
     * crosses SSH in dozens of packets. */
    endwin();
    wrefresh(stdscr);
    cbreak();
    noecho();
    nonl();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    idlok(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    choose_colours(theme);
    return true;
}

void terminal_close(void)
{
    if (!terminal.screen)
        return;
    wmove(stdscr, LINES - 1, 0);
    wclrtoeol(stdscr);
    wrefresh(stdscr);
    endwin();
    signals_on_exit(NULL);
    delscreen(terminal.screen);
    terminal.screen = NULL;
}

struct canvas terminal_canvas(struct screen *screen)
{
    return screen_reset(screen, COLS, LINES);
}

static void put_cell(int x, int y, const struct cell *cell)
{
    /* A selected row is one even bar; reversed, a bar's blocks would turn into holes. */
    const bool is_block = cell->character >= 0x2580 && cell->character <= 0x259f;
    const bool is_selected = cell->is_selected && !is_block;
    const bool is_painted = cell->is_painted && terminal.pairs[cell->role];
    const wchar_t text[] = {is_painted && cell->character == U'─' ? L' ' : (wchar_t)cell->character,
                            0};
    cchar_t styled;
    setcchar(&styled, text,
             terminal.attributes[cell->role] | (is_selected || is_painted ? A_REVERSE : A_NORMAL),
             is_selected ? 0 : terminal.pairs[cell->role], NULL);
    mvwadd_wch(stdscr, y, x, &styled);
}

void terminal_show(const struct screen *screen)
{
    werase(stdscr);
    for (int y = 0; y < screen->height; y++) {
        for (int x = 0; x < screen->width; x++) {
            const struct cell *cell = &screen->cells[y * screen->width + x];
            if (cell->character &&
                (cell->character != ' ' || cell->is_selected || cell->is_painted))
                put_cell(x, y, cell);
        }
    }
    wrefresh(stdscr);
}

/* ncurses reports mouse events that arrive together as one key, and hands out the newest first. */
static struct event mouse_event(void)
{
    if (!terminal.mouse_run_length)
        while (terminal.mouse_run_length < MOUSE_RUN_LIMIT &&
               getmouse(&terminal.mouse_run[terminal.mouse_run_length]) == OK)
            terminal.mouse_run_length++;
    if (!terminal.mouse_run_length)
        return (struct event){EVENT_REDRAW};
    const MEVENT mouse = terminal.mouse_run[--terminal.mouse_run_length];
    if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (struct event){EVENT_WHEEL, mouse.bstate & BUTTON4_PRESSED ? PRESS_UP : PRESS_DOWN};
    return (struct event){mouse.bstate & BUTTON1_PRESSED ? EVENT_CLICK : EVENT_REDRAW, 0, mouse.x,
                          mouse.y};
}

/* After a byte that is no text, wget_wch would swallow the keys that follow. */
static struct event byte_event(int byte)
{
    wchar_t character = 0;
    if (byte < 0x80)
        terminal.typed = (mbstate_t){0};
    const size_t length = mbrtowc(&character, &(char){(char)byte}, 1, &terminal.typed);
    if (length == (size_t)-1)
        terminal.typed = (mbstate_t){0};
    if (length > 1)
        return (struct event){EVENT_REDRAW};
    return (struct event){EVENT_KEY, byte == '\n'   ? PRESS_ENTER
                                     : byte == '\b' ? PRESS_BACKSPACE
                                                    : (uint32_t)character};
}

/* Asked of the terminal itself, since no signal tells of a resize while another program has it. */
static bool takes_new_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col ||
        (size.ws_row == LINES && size.ws_col == COLS))
        return false;
    clearok(curscr, TRUE);
    return resize_term(size.ws_row, size.ws_col) == OK;
}

static struct event read_event(void)
{
    static const struct {
        int code;
        uint32_t key;
    } special[] = {{KEY_UP, PRESS_UP},
                   {KEY_DOWN, PRESS_DOWN},
                   {KEY_LEFT, PRESS_LEFT},
                   {KEY_RIGHT, PRESS_RIGHT},
                   {KEY_PPAGE, PRESS_PAGE_UP},
                   {KEY_NPAGE, PRESS_PAGE_DOWN},
                   {KEY_HOME, PRESS_HOME},
                   {KEY_END, PRESS_END},
                   {KEY_BTAB, PRESS_BACK_TAB},
                   {KEY_ENTER, PRESS_ENTER},
                   {KEY_BACKSPACE, PRESS_BACKSPACE},
                   {KEY_F(1), PRESS_F1}};
    if (takes_new_size())
        return (struct event){EVENT_REDRAW};
    const int code = terminal.mouse_run_length ? KEY_MOUSE : wgetch(stdscr);
    if (code == ERR)
        return (struct event){EVENT_NONE};
    if (code < KEY_CODE_YES)
        return byte_event(code);
    if (code == KEY_RESIZE || code == KEY_MOUSE)
        return code == KEY_MOUSE ? mouse_event() : (struct event){EVENT_REDRAW};
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (special[i].code == code)
            return (struct event){EVENT_KEY, special[i].key};
    return (struct event){EVENT_KEY, PRESS_UNKNOWN};
}

/* A dropped link may send no signal. Input is then always ready, and always empty. */
static bool waits_in_vain(const sigset_t *signals, bool waits)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    int byte_count = 0;
    const int ready = ppoll(&input, 1, waits ? NULL : &(struct timespec){0}, signals);
    if (ready <= 0)
        return ready < 0 && errno != EINTR;
    return (input.revents & (POLLHUP | POLLERR | POLLNVAL)) ||
           ioctl(STDIN_FILENO, FIONREAD, &byte_count) != 0 || byte_count == 0;
}

struct event terminal_event(bool waits)
{
    /* Held back until the wait, or a resize just before it would go unseen. */
    sigset_t resize;
    sigset_t usual;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, &usual);
    sigdelset(&usual, SIGWINCH);
    struct event event = read_event();
    if (event.kind == EVENT_NONE)
        event = waits_in_vain(&usual, waits) ? (struct event){EVENT_HANG_UP} : read_event();
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return event;
}

static void copy(const char *text, size_t size)
{
    const size_t room = (size + 2) / 3 * 4 + 1;
    char *encoded = alloc_zeroed(room, 1);
    b64_ntop((const uint8_t *)text, size, encoded, room);
    struct text sequence = {0};
    text_printf(&sequence, "\033]52;c;%s\a", encoded);
    send_raw(sequence.bytes, sequence.length);
    text_free(&sequence);
    free(encoded);
}

static void repaint(void)
{
    clearok(curscr, TRUE);
}

static bool run_editor(const char *path, uint32_t line, struct error *error)
{
    /* After Ctrl-Z and fg, the handler of ncurses would draw our screen over the editor's. */
    struct sigaction on_suspend;
    endwin();
    sigaction(SIGTSTP, NULL, &on_suspend);
    if (on_suspend.sa_handler != SIG_IGN)
        signal(SIGTSTP, SIG_DFL);
    const bool has_run = editor_run(path, line, error);
    sigaction(SIGTSTP, &on_suspend, NULL);
    wrefresh(stdscr);
    keypad(stdscr, TRUE);
    return has_run;
}

static void set_mouse(bool is_on)
{
    terminal.uses_mouse = is_on;
    mouseinterval(0);
    mousemask(is_on ? BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0,
              NULL);
}

const struct terminal_services terminal_services = {copy, run_editor, set_mouse, repaint};
