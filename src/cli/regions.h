/* `fnstat regions BINARY [PATTERN]`: what can be measured. */
#ifndef FNSTAT_CLI_REGIONS_H
#define FNSTAT_CLI_REGIONS_H

/* argv[0] is "regions". Returns the exit status. */
int regions_command(int argc, char **argv);

#endif
