#include "loader/load.h"

#include "support/numbers.h"
#include "support/trust.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct vendor *const vendors[] = {[GPU_CUDA] = &cuda_vendor, [GPU_HIP] = &hip_vendor};

static bool may_continue(const struct search *search)
{
    return !search->may_continue || search->may_continue();
}

/* The first place that had a runtime is the one that the user meant. */
__attribute__((format(printf, 2, 3))) static void note_problem(struct search *search, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!search->problem[0])
        vsnprintf(search->problem, sizeof search->problem, format, arguments);
    va_end(arguments);
}

static bool bind_library(struct search *search, enum device_library library, const char *file)
{
    const char *error = NULL;
    void *handle = library_open(file, &error);
    if (!handle) {
        if (library != LIBRARY_RUNTIME)
            note_problem(search, "%s", error);
        return false;
    }
    for (int i = 0; i < search->vendor->symbol_count; i++) {
        const struct device_symbol *symbol = &search->vendor->symbols[i];
        if (symbol->library != library)
            continue;
        void *function = dlsym(handle, symbol->name);
        if (!function && !symbol->optional) {
            note_problem(search, "%s", dlerror());
            return false;
        }
        memcpy((char *)search->table + symbol->offset, &function, sizeof function);
    }
    return may_continue(search);
}

static bool sees_a_gpu(struct search *search)
{
    struct device_table *table = search->table;
    int status = table->call.count_devices(&table->device_count);
    if (status == 0 && table->device_count > 0)
        return may_continue(search);
    note_problem(search, "%s: %s", table->release->name, status ? table->call.describe_error(status) : "no device");
    table->call.take_error();
    return false;
}

enum place { PLACE_LOADED, PLACE_WHEELS, PLACE_LOADER_PATH, PLACE_TOOLKIT };

/* The caller frees it. NULL unless it names a file that can be read. */
__attribute__((format(printf, 1, 2))) static char *readable_path(const char *format, ...)
{
    char *path = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&path, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

/* With no root, the loader's own path decides, as it does for the driver, which belongs to the machine. The caller
 * frees it; NULL if it is not there. */
static char *locate(struct search *search, enum device_library library, enum place place, const char *root)
{
    const struct device_file *file = &search->table->release->files[library];
    if (place == PLACE_LOADED && library != LIBRARY_DRIVER && !dlopen(file->soname, RTLD_LAZY | RTLD_NOLOAD))
        return NULL;
    if (!root || library == LIBRARY_DRIVER)
        return strdup(file->soname);
    const char *folder = place == PLACE_WHEELS ? file->wheel_folder : search->vendor->home_libraries;
    return folder[0] ? readable_path("%s/%s/%s", root, folder, file->soname) : NULL;
}

static bool is_any_on(const char *const variables[2])
{
    for (int i = 0; i < 2 && variables[i]; i++) {
        const char *value = getenv(variables[i]);
        if (value && strcmp(value, "0") != 0)
            return true;
    }
    return false;
}

/* The BLAS library is hundreds of megabytes, so it is loaded only once the runtime has seen a GPU. */
static bool try_release(struct search *search, const struct device_release *release, enum place place, const char *root)
{
    const struct vendor *vendor = search->vendor;
    *search->table = (struct device_table){
        .value = vendor->values,
        .vendor = vendor,
        .release = release,
        .is_inexact = {is_any_on(vendor->inexact_variables[0]), is_any_on(vendor->inexact_variables[1])}};
    char *files[LIBRARY_BLAS + 1] = {0};
    bool found = true;
    for (int i = 0; i < COUNT_OF(files) && found; i++)
        found = !release->files[i].soname[0] || (files[i] = locate(search, i, place, root)) != NULL;
    for (int i = 0; i < COUNT_OF(files) && found; i++)
        found = !files[i] || (bind_library(search, i, files[i]) && (i != LIBRARY_RUNTIME || sees_a_gpu(search)));
    for (int i = 0; i < COUNT_OF(files); i++)
        free(files[i]);
    return found;
}

static bool try_place(struct search *search, enum place place, const char *root)
{
    if (search->looked_in && place != PLACE_LOADED)
        search->looked_in(root ? root : "the loader's search path");
    for (int i = 0; i < search->vendor->release_count && may_continue(search); i++)
        if (try_release(search, &search->vendor->releases[i], place, root))
            return true;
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
static bool try_wheels(struct search *search)
{
    char *folder = NULL;
    dl_iterate_phdr(find_site_packages, &folder);
    bool found = folder && try_place(search, PLACE_WHEELS, folder);
    free(folder);
    return found;
}

static bool try_toolkits(struct search *search)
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
    if (search->looked_in && homes.gl_pathc == 0)
        search->looked_in(search->vendor->home_pattern);
    globfree(&homes);
    return found;
}

bool device_table_load(struct search *search, enum gpu_choice chosen)
{
    bool found = false;
    for (enum gpu_choice choice = GPU_CUDA; choice < COUNT_OF(vendors) && !found; choice++) {
        search->vendor = vendors[choice];
        found = (chosen == GPU_AUTO || chosen == choice) &&
                (try_place(search, PLACE_LOADED, NULL) || try_wheels(search) ||
                 try_place(search, PLACE_LOADER_PATH, NULL) || try_toolkits(search));
    }
    if (chosen == GPU_AUTO)
        note_problem(search, "found no runtime of %s, or of %s", cuda_vendor.releases_named, hip_vendor.releases_named);
    else
        note_problem(search, "found no runtime of %s", vendors[chosen]->releases_named);
    dlerror();
    return found;
}

/* Beside the BLAS library that is in use, or in the next wheel. The caller frees it; NULL if it is in neither. */
static char *locate_beside(const char *blas, const struct device_file *file, const char *soname)
{
    int folder = (int)(basename(blas) - blas);
    char *path = readable_path("%.*s%s", folder, blas, soname);
    return path || !file->wheel_folder[0]
               ? path
               : readable_path("%.*s../../../%s/%s", folder, blas, file->wheel_folder, soname);
}

const char *device_file_of(const void *function)
{
    Dl_info info = {0};
    return dladdr(function, &info) ? info.dli_fname : "";
}

bool device_table_load_solver(struct search *search)
{
    const struct device_table *table = search->table;
    search->vendor = table->vendor;
    const char *blas = device_file_of(table->call.create_blas);
    bool found = true;
    for (int i = LIBRARY_BLAS + 1; i < LIBRARY_COUNT && found; i++) {
        const struct device_file *file = &table->release->files[i];
        char *path = NULL;
        if (file->soname[0] && !dlopen(file->soname, RTLD_LAZY | RTLD_NOLOAD))
            path = locate_beside(blas, file, file->soname);
        if (!path && file->other_soname[0])
            path = locate_beside(blas, file, file->other_soname);
        /* The loader finds by itself what the solver needs from elsewhere. */
        if (path || i == LIBRARY_SOLVER)
            found = bind_library(search, i, path ? path : file->soname);
        free(path);
    }
    dlerror();
    return found;
}

bool device_driver_is_loaded(void)
{
    bool loaded = dlopen(cuda_vendor.releases[0].files[LIBRARY_DRIVER].soname, RTLD_LAZY | RTLD_NOLOAD);
    for (int i = 0; i < hip_vendor.release_count && !loaded; i++)
        loaded = dlopen(hip_vendor.releases[i].files[LIBRARY_RUNTIME].soname, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return loaded;
}
