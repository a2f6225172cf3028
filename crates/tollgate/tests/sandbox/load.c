/* A bounded load on memory: load HOW MEBIBYTES SECONDS. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t bytes;
static unsigned seconds;

static char *reserve(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    return memory;
}

static void *use(void *unused) {
    memset(reserve(), 1, bytes);
    sleep(seconds);
    return unused;
}

int main(int count, char **words) {
    if (count != 4) return 2;
    bytes = strtoull(words[2], NULL, 10) << 20;
    seconds = atoi(words[3]);
    if (!strcmp(words[1], "use")) {
        use(NULL);
    } else if (!strcmp(words[1], "reserve")) {
        reserve();
        sleep(seconds);
    } else if (!strcmp(words[1], "fork")) {
        /* Four processes that share the same pages. */
        memset(reserve(), 1, bytes);
        if (fork() < 0 || fork() < 0) return 1;
        sleep(seconds);
        while (wait(NULL) > 0) {}
    } else {
        /* The first thread ends, and its status then shows no memory. */
        pthread_t thread;
        pthread_create(&thread, NULL, use, NULL);
        pthread_exit(NULL);
    }
    return 0;
}
