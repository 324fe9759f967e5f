/* The release of MIOpen whose interface this library follows. */
#ifndef AW_MIOPEN_VERSION_H
#define AW_MIOPEN_VERSION_H

#define MIOPEN_VERSION_MAJOR 3
#define MIOPEN_VERSION_MINOR 4
#define MIOPEN_VERSION_PATCH 0

#endif
