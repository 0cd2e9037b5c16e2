/* fnstat doctor: what this machine can do, and how to get the rest. */
#ifndef FNSTAT_CLI_DOCTOR_H
#define FNSTAT_CLI_DOCTOR_H

/* argv[0] is "doctor". Returns the exit status: 0 if regions can be counted here, else 1. */
int doctor_command(int argc, char **argv);

#endif
