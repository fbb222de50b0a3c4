/* From the settings to a field that is ready to step. */
#ifndef HEAT_SETUP_H
#define HEAT_SETUP_H

#include "heat/files.h"

/* The field has only its runtime yet, and is to be destroyed whatever the status. */
sy_status heat_set_up(const heat_settings *settings, heat_state *state, heat_field *field);

/* Creates the outputs' folders, and refuses outputs that cannot be written or would do harm. */
sy_status heat_check_outputs(const heat_settings *settings);

#endif
