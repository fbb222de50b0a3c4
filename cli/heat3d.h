/* The options of heat3d. */
#ifndef CLI_HEAT3D_H
#define CLI_HEAT3D_H

#include "cli.h"
#include "heat/heat.h"

extern const char heat3d_help[];
extern const struct option heat3d_options[];

/* These return 0, or an exit status. The second gives what the first has read. */
int heat3d_read_option(int code, const char *value);
int heat3d_settings(const options *given, heat_settings *settings);

#endif
