// Preloaded, it moves the wall clock by the seconds that the file named in CLOCK_STEP holds, once that file exists.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = syscall(SYS_clock_gettime, clock, time);
    int file = clock == CLOCK_REALTIME ? open(getenv("CLOCK_STEP"), O_RDONLY) : -1;
    if (file >= 0) {
        char seconds[16] = {0};
        if (read(file, seconds, sizeof seconds - 1) > 0) time->tv_sec += atol(seconds);
        close(file);
    }
    return failed;
}
