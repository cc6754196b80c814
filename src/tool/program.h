/* Whether a preload can reach a program's BLAS. The program is never run. */
#pragma once

/* The file that execvp would run, or a script's interpreter. The caller frees it; NULL if there is none. */
char *program_find(const char *name);

/* What keeps any preload out of it, as words to follow its name; NULL for nothing. */
struct obstacle {
    const char *problem, *advice;
};

struct obstacle program_obstacle(const char *path);

/* Adds the doctor's findings. */
void program_examine(const char *name);
