/* The peer for traces: cJSON parsing a file whole, and doing nothing with it. */
#include <cjson/cJSON.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(int count, char **arguments)
{
    struct stat status;
    const int file = count == 2 ? open(arguments[1], O_RDONLY) : -1;
    if (file < 0 || fstat(file, &status) != 0)
        return 2;
    const char *text = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    return text != MAP_FAILED && cJSON_ParseWithLength(text, (size_t)status.st_size) ? 0 : 1;
}
