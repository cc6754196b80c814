#include "loader/load.h"

#include "support/numbers.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct search {
    const struct vendor *vendor;
    struct device_table *table;
    struct load_problem *problem;
};

static bool bind_library(const struct search *search, enum device_library library, const char *file)
{
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle) {
        const char *error = dlerror();
        if (library != LIBRARY_RUNTIME)
            snprintf(search->problem->text, sizeof search->problem->text, "%s", error);
        return false;
    }
    for (int i = 0; i < search->vendor->symbol_count; i++) {
        const struct device_symbol *symbol = &search->vendor->symbols[i];
        if (symbol->library != library)
            continue;
        void *function = dlsym(handle, symbol->name);
        if (!function) {
            snprintf(search->problem->text, sizeof search->problem->text, "%s", dlerror());
            return false;
        }
        memcpy((char *)&search->table->call + symbol->offset, &function, sizeof function);
    }
    return true;
}

static bool sees_a_gpu(const struct search *search)
{
    struct device_table *table = search->table;
    int status = table->call.count_devices(&table->device_count);
    if (status == 0 && table->device_count > 0)
        return true;
    snprintf(search->problem->text, sizeof search->problem->text, "%s: %s", table->release,
             status ? table->call.describe_error(status) : "no device");
    table->call.take_error();
    return false;
}

/* With no root, the loader's own path decides. The BLAS library is hundreds of megabytes, so it is loaded only once
 * the runtime has seen a GPU. */
static bool try_release(const struct search *search, const struct device_release *release, const char *root,
                        const char *const folders[LIBRARY_COUNT])
{
    char *files[LIBRARY_COUNT] = {0};
    bool found = true;
    for (int i = 0; i < LIBRARY_COUNT && found; i++) {
        if (!root)
            files[i] = strdup(release->sonames[i]);
        else if (asprintf(&files[i], "%s/%s/%s", root, folders[i], release->sonames[i]) < 0)
            files[i] = NULL;
        found = files[i] && (!root || access(files[i], R_OK) == 0);
    }
    search->table->release = release->name;
    found = found && bind_library(search, LIBRARY_RUNTIME, files[LIBRARY_RUNTIME]) && sees_a_gpu(search) &&
            bind_library(search, LIBRARY_BLAS, files[LIBRARY_BLAS]);
    for (int i = 0; i < LIBRARY_COUNT; i++)
        free(files[i]);
    return found;
}

static bool is_loaded(const struct device_release *release)
{
    for (int i = 0; i < LIBRARY_COUNT; i++)
        if (!dlopen(release->sonames[i], RTLD_LAZY | RTLD_NOLOAD))
            return false;
    return true;
}

enum place { PLACE_LOADED, PLACE_WHEELS, PLACE_LOADER_PATH, PLACE_TOOLKIT };

static bool try_place(const struct search *search, enum place place, const char *root)
{
    for (int i = 0; i < search->vendor->release_count; i++) {
        const struct device_release *release = &search->vendor->releases[i];
        const char *folders[LIBRARY_COUNT];
        for (int library = 0; library < LIBRARY_COUNT; library++)
            folders[library] = place == PLACE_WHEELS ? release->wheel_folders[library] : "lib64";
        if ((place != PLACE_LOADED || is_loaded(release)) && try_release(search, release, root, folders))
            return true;
    }
    return false;
}

static int find_site_packages(struct dl_phdr_info *info, size_t size, void *folder)
{
    (void)size;
    static const char ending[] = "-packages/"; /* site-packages, or Debian's dist-packages */
    const char *found = info->dlpi_name[0] == '/' ? strstr(info->dlpi_name, ending) : NULL;
    if (found)
        *(char **)folder = strndup(info->dlpi_name, found - info->dlpi_name + strlen(ending) - 1);
    return found != NULL;
}

/* A framework imported later gets whichever copy of a soname is loaded, so Python's own must come first. */
static bool try_wheels(const struct search *search)
{
    char *folder = NULL;
    dl_iterate_phdr(find_site_packages, &folder);
    bool found = folder && try_place(search, PLACE_WHEELS, folder);
    free(folder);
    return found;
}

static bool try_toolkits(const struct search *search)
{
    for (int i = 0; i < COUNT_OF(search->vendor->home_variables); i++) {
        const char *home = secure_getenv(search->vendor->home_variables[i]);
        if (home && home[0] == '/' && try_place(search, PLACE_TOOLKIT, home))
            return true;
    }
    glob_t homes = {0};
    bool found = false;
    if (glob(search->vendor->home_pattern, 0, NULL, &homes) == 0)
        for (size_t i = 0; i < homes.gl_pathc && !found; i++)
            found = try_place(search, PLACE_TOOLKIT, homes.gl_pathv[i]);
    globfree(&homes);
    return found;
}

bool device_table_load(struct device_table *table, struct load_problem *problem)
{
    const struct search search = {&cuda_vendor, table, problem};
    snprintf(problem->text, sizeof problem->text, "found no CUDA 12 or 13 runtime");
    table->value = search.vendor->values;
    table->pedantic_double = getenv(search.vendor->inexact_double_variable) != NULL;
    bool found = try_place(&search, PLACE_LOADED, NULL) || try_wheels(&search) ||
                 try_place(&search, PLACE_LOADER_PATH, NULL) || try_toolkits(&search);
    dlerror();
    return found;
}
