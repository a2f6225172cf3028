/* `probe WHAT [TARGET]` makes one kind of system call, and exits 0 if it worked. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

static int pair[2];

static void *send_byte(void *unused) {
    send(pair[0], "x", 1, 0);
    return unused;
}

static int across_pair(int type) {
    pthread_t thread;
    char byte;
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair)) return -1;
    pthread_create(&thread, NULL, send_byte, NULL);
    return recv(pair[1], &byte, 1, 0) == 1 ? 0 : -1;
}

static int to_port(int type, int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, type, 0);
    return fd < 0 || connect(fd, (void *)&address, sizeof address) ? -1 : send(fd, "x", 1, 0);
}

static int fast_open(int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return sendto(socket(AF_INET, SOCK_STREAM, 0), "x", 1, MSG_FASTOPEN, (void *)&address, sizeof address);
}

/* A leading @ makes it abstract. */
static socklen_t name_socket(struct sockaddr_un *address, const char *name) {
    *address = (struct sockaddr_un){AF_UNIX};
    strncpy(address->sun_path, name, sizeof address->sun_path - 1);
    if (*name == '@') address->sun_path[0] = 0;
    return offsetof(struct sockaddr_un, sun_path) + strlen(name);
}

static int to_socket(const char *name) {
    struct sockaddr_un address;
    socklen_t length = name_socket(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return fd < 0 ? -1 : connect(fd, (void *)&address, length);
}

static int from_pair(int type, const char *name) {
    struct sockaddr_un address;
    struct iovec byte = {"x", 1};
    struct msghdr message = {.msg_name = &address, .msg_iov = &byte, .msg_iovlen = 1};
    message.msg_namelen = name_socket(&address, name);
    return socketpair(AF_UNIX, type, 0, pair) ? -1 : sendmsg(pair[0], &message, 0);
}

static int to_itself(const char *name) {
    struct sockaddr_un address;
    socklen_t length = name_socket(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return fd < 0 || bind(fd, (void *)&address, length) || listen(fd, 1) ? -1 : to_socket(name);
}

static int set_flags(const char *path) {
    int flags = FS_NODUMP_FL, fd = open(path, O_RDONLY);
    return ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

/* Runs a program for which `call` cannot make a mount, network or UTS namespace. */
static int without_namespaces(int call, char **argv) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET, CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) return -1;
    return execv(*argv, argv);
}

static char swapped[4096];

static void *swap(void *names) {
    for (unsigned turn = 0;; turn++) {
        strcpy(swapped, ((char **)names)[turn & 1]);
        __asm__ volatile("" ::: "memory");
    }
}

/* Changes a mode by a name that another thread keeps changing. */
static int swap_chmod(const char *first, const char *second) {
    static const char *names[2];
    pthread_t thread;
    names[0] = first, names[1] = second;
    pthread_create(&thread, NULL, swap, names);
    for (int turn = 0; turn < 500; turn++) chmod(swapped, 0600);
    return 0;
}

/* Listens on a port and on a socket file, for half a minute. */
static int serve(int port, const char *name) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (void *)&address, sizeof address) || listen(fd, 9)) return -1;
    struct sockaddr_un local;
    socklen_t length = name_socket(&local, name);
    fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(fd, (void *)&local, length) || listen(fd, 9)) return -1;
    close(creat("serving", 0600));
    return sleep(30);
}

/* Forks and leaves, again and again, for ten seconds at most. */
static int hop(void) {
    for (time_t end = time(NULL) + 10; time(NULL) < end; setsid())
        if (fork()) _exit(0);
    return 0;
}

static long attempt(const char *what, char **rest) {
    const char *target = *rest ? *rest : "";
    int number = atoi(target);
    char zeroes[256] = {0};
    struct rlimit few = {200, 200};
#define ON(name, call) if (!strcmp(what, name)) return (call)
    ON("stream-pair", across_pair(SOCK_STREAM));
    ON("packet-pair", across_pair(SOCK_SEQPACKET));
    ON("datagram-pair", across_pair(SOCK_DGRAM));
    ON("tcp", to_port(SOCK_STREAM, number));
    ON("fast-open", fast_open(number));
    ON("listen", listen(socket(AF_INET, SOCK_STREAM, 0), 1));
    ON("udp", to_port(SOCK_DGRAM, number));
    ON("unix", to_socket(target));
    ON("datagram", from_pair(SOCK_DGRAM, target));
    ON("raw-datagram", from_pair(SOCK_RAW, target));
    ON("own-socket", to_itself(target));
    ON("family", socket(number, SOCK_DGRAM, 0));
    ON("rename", rename(target, rest[1]));
    ON("truncate", truncate(target, 0));
    ON("open-truncate", open(target, O_RDONLY | O_TRUNC));
    ON("xattr", setxattr(target, "user.probe", "x", 1, 0));
    ON("fchmod", fchmod(open(target, O_RDONLY), 0600));
    ON("fchmodat2", syscall(452, AT_FDCWD, target, 0600, 0));
    ON("flags", set_flags(target));
    ON("lxattr", lsetxattr(target, "user.probe", "x", 1, 0));
    ON("fxattr", fsetxattr(open(target, O_RDONLY), "user.probe", "x", 1, 0));
    ON("no-xattr", removexattr(target, "user.probe"));
    ON("fchown", fchown(open(target, O_RDONLY), getuid(), -1));
    ON("empty-chown", fchownat(open(target, O_PATH), "", getuid(), -1, AT_EMPTY_PATH));
    ON("futimens", futimens(open(target, O_RDONLY), NULL));
    ON("nofollow-chmod", fchmodat(AT_FDCWD, target, 0600, AT_SYMLINK_NOFOLLOW));
    ON("generation", ioctl(open(target, O_RDONLY), FS_IOC_SETVERSION, zeroes));
    ON("swap-chmod", swap_chmod(target, rest[1]));
    ON("serve", serve(number, rest[1]));
    ON("segment", shmget(7, 4096, IPC_CREAT | IPC_EXCL | 0600));
    ON("terminal", posix_openpt(O_RDWR));
    ON("io_uring", syscall(425, 1, zeroes));
    ON("x32", syscall(0x40000000 | SYS_getpid));
    ON("namespace", unshare(CLONE_NEWUSER));
    ON("keyring", syscall(SYS_keyctl, 0, -1, 1));
    ON("type", ioctl(1, TIOCSTI, "x"));
    ON("type-wide", syscall(SYS_ioctl, 1, TIOCSTI | 1L << 32, "x"));
    ON("trace", ptrace(PTRACE_SEIZE, number, 0, 0));
    ON("limit", prlimit(number, RLIMIT_NOFILE, &few, NULL));
    ON("renice", setpriority(PRIO_PROCESS, number, 19));
    ON("hop", hop());
    ON("without-namespaces", without_namespaces(SYS_clone, rest));
    ON("without-unshare", without_namespaces(SYS_unshare, rest));
#ifdef __x86_64__
    if (!strcmp(what, "i386")) {
        long result = 20; /* getpid */
        __asm__ volatile("int $0x80" : "+a"(result));
        return result;
    }
#else
    ON("i386", -1);
#endif
    fprintf(stderr, "%s: command not found\n", what);
    exit(127);
}

int main(int argc, char **argv) {
    if (argc > 1 && attempt(argv[1], argv + 2) >= 0) return 0;
    perror(argv[1]);
    return 1;
}
