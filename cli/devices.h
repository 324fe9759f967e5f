/* A device as `devices` and `selftest` report it. */
#ifndef AW_CLI_DEVICES_H
#define AW_CLI_DEVICES_H

#include "cli.h"

json_t *cli_device_json(aw_device *device, const aw_device_info *info);

#endif
