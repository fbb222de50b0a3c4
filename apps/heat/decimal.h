/* Numbers as text, several times as fast as printf. */
#ifndef HEAT_DECIMAL_H
#define HEAT_DECIMAL_H

#define HEAT_DECIMAL_ROOM 32

/* Writes what "%.8g" gives, with no terminator, and returns its end. It may use all of the room. */
char *heat_write_decimal(char *text, double value);

#endif
