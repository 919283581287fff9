#include "launch/loaders.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launch/image.h"
#include "launch/libraries.h"
#include "layer/variables.h"

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"

loader_file loader_inspect(const char *path)
{
    file_image image = image_open(path);
    loader_file loader = {
        .has_layers = image_mentions(&image, "clInitLayer"),
        .is_ocl_icd = image_mentions(&image, "OCL_ICD_PLATFORM_SORT"),
        .reads_filenames = image_mentions(&image, FILENAMES_VARIABLE),
        .reads_vendors = image_mentions(&image, VENDORS_VARIABLE),
    };
    if (image.bytes)
        snprintf(loader.path, sizeof loader.path, "%s", path);
    image_close(&image);
    return loader;
}

loader_file loader_for(const char *name, const char *program)
{
    text_list found = libraries_named(name, program);
    loader_file loader = found.count > 0 ? loader_inspect(found.items[0]) : (loader_file){0};
    list_free(&found);
    return loader;
}

loader_file loader_with_layers(void)
{
    text_list found = libraries_named(LOADER_NAME, NULL);
    loader_file chosen = {0};
    for (size_t i = 0; i < found.count && !*chosen.path; i++) {
        char path[PATH_MAX];
        loader_file loader = loader_inspect(realpath(found.items[i], path) ? path : "");
        if (loader.has_layers && loader.is_ocl_icd)
            chosen = loader;
    }
    list_free(&found);
    return chosen;
}

void drivers_add(text_list *drivers, const char *name)
{
    /* An outer launcher lists the layer among the drivers. */
    if (strcmp(basename(name), CLFERRY_LAYER_FILE) == 0)
        return;
    for (size_t i = 0; i < drivers->count; i++)
        if (libraries_are_same(drivers->items[i], name))
            return;
    list_add(drivers, name);
}

static bool is_icd_file(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && strcmp(ending, ".icd") == 0;
}

static bool read_icd_file(text_list *drivers, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char name[PATH_MAX];
    if (fgets(name, sizeof name, file)) {
        name[strcspn(name, "\n")] = '\0';
        drivers_add(drivers, name);
    }
    fclose(file);
    return true;
}

/* In the folder's own order, as loaders without layers read it. */
static bool read_vendors_folder(text_list *drivers, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    char file[PATH_MAX];
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_icd_file(entry->d_name) && path_join(path, entry->d_name, file))
            read_icd_file(drivers, file);
    closedir(folder);
    return true;
}

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

/* For ocl-icd, OCL_ICD_VENDORS may also name one .icd file or one library. */
static void read_as_ocl_icd(text_list *drivers)
{
    const char *folder = variable_or("OPENCL_VENDOR_PATH", SYSTEM_VENDORS);
    const char *choice = variable_or(VENDORS_VARIABLE, folder);
    char path[PATH_MAX];
    if (read_vendors_folder(drivers, choice) || choice == folder)
        return;
    if (!is_icd_file(choice))
        drivers_add(drivers, choice);
    else if (strchr(choice, '/') || !path_join(folder, choice, path) ||
             !read_icd_file(drivers, path))
        read_icd_file(drivers, choice);
}

text_list loader_drivers(const loader_file *loader)
{
    text_list drivers = {0};
    text_list named = {0};
    if (loader->reads_filenames)
        list_add_split(&named, getenv(FILENAMES_VARIABLE), ":");
    for (size_t i = 0; i < named.count; i++)
        drivers_add(&drivers, named.items[i]);
    drivers.incomplete |= named.incomplete;
    list_free(&named);

    const char *vendors = loader->reads_vendors ? getenv(VENDORS_VARIABLE) : NULL;
    if (loader->is_ocl_icd)
        read_as_ocl_icd(&drivers);
    /* CUDA's loader puts no slash between the folder and a file's name. */
    else if (!vendors || *basename(vendors) == '\0')
        read_vendors_folder(&drivers, vendors ? vendors : SYSTEM_VENDORS);
    return drivers;
}
