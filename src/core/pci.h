/* What the system says about a PCI device, named as in "0000:00:06.0". */
#ifndef CLFERRY_CORE_PCI_H
#define CLFERRY_CORE_PCI_H

/* All zero when unknown: not every link is PCIe, and not every system tells. */
typedef struct {
    double gigatransfers; /* a second, on each lane */
    unsigned lanes;
    double ceiling_gb_per_s; /* one way, after line coding and before packet overhead */
} clfi_pci_link;

/* The most that the device and every bridge above it allow. It goes by their capabilities, since
 * an idle link slows down and would look degraded. */
clfi_pci_link clfi_pci_best_link(const char *address);

/* -1 when unknown. */
int clfi_pci_numa_node(const char *address);

#endif
