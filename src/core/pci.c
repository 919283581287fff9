#include "core/pci.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/os.h"

#define DEVICES "/sys/bus/pci/devices"

/* "2.5 GT/s PCIe", read without the program's locale. 0 for "Unknown" or no file. */
static double read_decimal(const char *address, const char *name)
{
    char text[64];
    if (!clfi_read_system_file(text, sizeof text, DEVICES "/%s/%s", address, name))
        return 0;
    char *rest;
    double value = (double)strtol(text, &rest, 10);
    return rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9' ? value + (rest[1] - '0') / 10.0
                                                              : value;
}

static double line_coding_efficiency(double gigatransfers)
{
    if (gigatransfers < 8)
        return 8.0 / 10;
    return gigatransfers < 64 ? 128.0 / 130 : 242.0 / 256;
}

static clfi_pci_link capability(const char *address)
{
    double speed = read_decimal(address, "max_link_speed");
    double lanes = read_decimal(address, "max_link_width");
    /* Emulated bridges report a width of 0 or 255. */
    if (speed <= 0 || lanes < 1 || lanes > 32)
        return (clfi_pci_link){0};
    return (clfi_pci_link){speed, (unsigned)lanes,
                           speed * lanes * line_coding_efficiency(speed) / 8};
}

clfi_pci_link clfi_pci_best_link(const char *address)
{
    clfi_pci_link best = capability(address);
    char link[PATH_MAX];
    char path[PATH_MAX];
    snprintf(link, sizeof link, "%s" DEVICES "/%s", clfi_system_root(), address);
    if (best.lanes == 0 || !realpath(link, path))
        return best;
    /* The directories above the device's are its bridges, named by their addresses. */
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        clfi_pci_link hop = capability(slash + 1);
        if (hop.lanes > 0 && hop.ceiling_gb_per_s < best.ceiling_gb_per_s)
            best = hop;
    }
    return best;
}

int clfi_pci_numa_node(const char *address)
{
    char text[16];
    if (!clfi_read_system_file(text, sizeof text, DEVICES "/%s/numa_node", address))
        return -1;
    return (int)strtol(text, NULL, 10);
}
