/* Preloaded into a runtime: a disk on which every sync fails while the file named by FAILING_SYNC exists. */

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int descriptor) {
    if (access(getenv("FAILING_SYNC"), F_OK) == 0) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}
