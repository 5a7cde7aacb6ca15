/* How many processors and how much memory this process may use, and the clock. */
#include "tbox/machine.h"

#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "tbox/text.h"

/* Reads up to two numbers from a control group's file. "max" and -1 count as no number. */
static int read_setting(const char *group, const char *name, double values[2])
{
    char path[2 * PATH_MAX], line[64];
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return 0;
    int count = 0;
    char *rest = fgets(line, sizeof line, file);
    while (rest != NULL && count < 2 && (values[count] = strtod(rest, &rest)) > 0)
        count++;
    fclose(file);
    return count;
}

/* These give a group's own limit, in the files of cgroup version 2 or 1, or 0 if it has none. */
static double cpu_limit(const char *group)
{
    double quota[2], period[2];
    if (read_setting(group, "cpu.max", quota) == 2)
        return quota[0] / quota[1];
    if (read_setting(group, "cpu.cfs_quota_us", quota) > 0 &&
        read_setting(group, "cpu.cfs_period_us", period) > 0)
        return quota[0] / period[0];
    return 0;
}

/* Past memory.high a group is not killed, but is slowed to a crawl. */
static double memory_limit(const char *group)
{
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    double least = 0, bytes[2];
    for (size_t i = 0; i < TBOX_COUNT(names); i++)
        if (read_setting(group, names[i], bytes) > 0 && (least == 0 || bytes[0] < least))
            least = bytes[0];
    return least;
}

/* Lowers `amount` to the limit of each group that we are in, and of each above those. A line of
 * /proc/self/cgroup is ID:CONTROLLERS:PATH, with no controllers in version 2. */
static double within_groups(double amount, const char *controller, double (*limit)(const char *))
{
    static const char root[] = "/sys/fs/cgroup";
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (groups == NULL)
        return amount;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups) != NULL;) {
        char *controllers = strchr(line, ':');
        char *path = controllers != NULL ? strchr(++controllers, ':') : NULL;
        if (path == NULL)
            continue;
        *path++ = '\0';
        if (controllers[0] != '\0' && strstr(controllers, controller) == NULL)
            continue;

        char group[PATH_MAX];
        snprintf(group, sizeof group, "%s/%s%.*s", root, controllers, (int)strcspn(path, "\n"),
                 path);
        for (; strlen(group) >= sizeof root; *strrchr(group, '/') = '\0') {
            double found = limit(group);
            if (found > 0 && found < amount)
                amount = found;
        }
    }
    fclose(groups);
    return amount;
}

unsigned tbox_cpu_count(void)
{
    long count = 0;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
#endif
    if (count < 1)
        count = sysconf(_SC_NPROCESSORS_ONLN);
    double share = within_groups((double)count, "cpu", cpu_limit) + 0.5;
    return share < 1 ? 1 : (unsigned)tbox_min((size_t)share, TBOX_MOST_THREADS);
}

/* Returns 0 if the variable does not hold a count. */
static double slurm_count(const char *name)
{
    const char *setting = getenv(name);
    if (setting == NULL || setting[strspn(setting, "0123456789")] != '\0')
        return 0;
    return (double)strtoull(setting, NULL, 10);
}

/* Lowers `size` to what a Slurm job has on this node, which not every cluster puts in a control
 * group. Slurm counts in MiB, and 0 asks for all that there is. */
static double within_allocation(double size)
{
    double cpus = slurm_count("SLURM_CPUS_ON_NODE");
    if (cpus == 0)
        cpus = slurm_count("SLURM_CPUS_PER_TASK");
    const double limits[] = {slurm_count("SLURM_MEM_PER_NODE"),
                             slurm_count("SLURM_MEM_PER_CPU") * (cpus > 0 ? cpus : 1)};
    for (size_t i = 0; i < TBOX_COUNT(limits); i++)
        if (limits[i] > 0 && limits[i] * (1 << 20) < size)
            size = limits[i] * (1 << 20);
    return size;
}

size_t tbox_memory_size(void)
{
    double size = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && (double)limit.rlim_cur < size)
        size = (double)limit.rlim_cur;
    return (size_t)within_groups(within_allocation(size), "memory", memory_limit);
}

int tbox_default_threads(void)
{
    const char *setting = getenv("DFILE_THREADS");
    if (setting == NULL || setting[0] == '\0')
        return (int)tbox_cpu_count();
    uint64_t threads;
    if (tbox_parse_count(tbox_slice_of(setting), 1, TBOX_MOST_THREADS, &threads) < 0)
        return tbox_fail_within("DFILE_THREADS");
    return (int)threads;
}

int tbox_default_memory(size_t *size)
{
    const char *setting = getenv("DFILE_MEMORY");
    *size = 0;
    if (setting != NULL && setting[0] != '\0' && tbox_parse_size(tbox_slice_of(setting), size) < 0)
        return tbox_fail_within("DFILE_MEMORY");
    if (*size == 0)
        *size = tbox_memory_size() / 4;
    return 0;
}

double tbox_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
