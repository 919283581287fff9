/* The OpenCL loaders of this machine, and the drivers that each would open. */
#ifndef CLFERRY_LAUNCH_LOADERS_H
#define CLFERRY_LAUNCH_LOADERS_H

#include "launch/list.h"

#define LOADER_NAME "libOpenCL.so.1"
#define LOADER_LINK_NAME "libOpenCL.so"

/* Known by the names that its file mentions. */
typedef struct {
    char path[PATH_MAX]; /* empty if there is no such loader */
    bool has_layers;
    bool is_ocl_icd;
    bool reads_filenames; /* OCL_ICD_FILENAMES */
    bool reads_vendors;   /* OCL_ICD_VENDORS */
} loader_file;

loader_file loader_inspect(const char *path);

/* The one that `program` (a real path, or NULL) gets when it asks for `name`. */
loader_file loader_for(const char *name, const char *program);

/* An ocl-icd that has layers. */
loader_file loader_with_layers(void);

/* The names of its drivers, in the order in which it opens them, and none twice. */
text_list loader_drivers(const loader_file *loader);

/* Adds the driver unless the list has it under some name. */
void drivers_add(text_list *drivers, const char *name);

#endif
