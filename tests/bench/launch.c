/* launch SECONDS COMMAND...: runs a command for at most that long, discards its output, and prints
 * its wait status, CPU seconds and peak kilobytes.
 *
 * Linux counts a child's peak memory from that of its parent, and Python's would hide a small one.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void interrupt(int number)
{
    (void)number;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int count, char **arguments)
{
    const pid_t child = count > 2 ? fork() : -1;
    if (child < 0)
        return 2;
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        execv(arguments[2], arguments + 2);
        perror(arguments[2]);
        _exit(127);
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    alarm((unsigned)strtoul(arguments[1], NULL, 10));
    int status = 0;
    struct rusage usage;
    while (wait4(child, &status, 0, &usage) < 0)
        if (kill(child, SIGKILL) != 0)
            return 2;
    printf("%d %f %ld\n", status, seconds(usage.ru_utime) + seconds(usage.ru_stime),
           usage.ru_maxrss);
    return 0;
}
