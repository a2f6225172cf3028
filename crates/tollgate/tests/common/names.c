/* Preloaded, it leads every name to 127.0.0.1, and adds each that is looked up to the file $LOOKUPS. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    typeof(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    FILE *log = fopen(getenv("LOOKUPS"), "a");
    if (log) {
        fprintf(log, "%s\n", name);
        fclose(log);
    }
    return real("127.0.0.1", service, hints, found);
}
