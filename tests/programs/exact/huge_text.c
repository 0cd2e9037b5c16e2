/* huge_text WAY [changed]: moves its own code to other memory, as is done to get huge pages. It
 * calls restock() between making the copy and putting it in place, and again after that. Then it
 * prints the sum of what those returned. */
#include "event.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, CALLS = 10, CANNOT_RUN_HERE = 77, CODE = PROT_READ | PROT_EXEC };

/* Alone on their page, since nothing may run there while it is moved. */
int restock(void);
extern uint8_t __executable_start[];
__asm__(".pushsection .text.moved, \"ax\"; .balign 4096\n"
        ".type restock, @function; restock: .cfi_startproc\n"
        "mov $1, %eax; add $0x1000, %eax; sub $0x1000, %eax; ret\n"
        ".cfi_endproc; .size restock, . - restock; .balign 4096; .popsection");

static int sum;

static void need(int has_worked)
{
    if (!has_worked)
        exit(CANNOT_RUN_HERE);
}

static void call_often(void)
{
    for (int i = 0; i < CALLS; i++)
        sum += restock();
}

OPAQUE void move_text(const char *way, int is_changed)
{
    uint8_t *text = (uint8_t *)restock;
    uint8_t *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (strcmp(way, "from-file") == 0)
        need(pread(open("/proc/self/exe", O_RDONLY), copy, PAGE, text - __executable_start) == PAGE);
    else
        memcpy(copy, text, PAGE);
    if (is_changed)
        copy[PAGE - 1]++;
    call_often();
    if (strcmp(way, "copy-back") == 0 || strcmp(way, "left-writable") == 0) {
        need(mmap(text, PAGE, CODE | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
             text);
        memcpy(text, copy, PAGE);
        need(strcmp(way, "left-writable") == 0 || mprotect(text, PAGE, CODE) == 0);
    } else if (strcmp(way, "memfd") == 0) {
        int file = memfd_create("text", 0);
        need(write(file, copy, PAGE) == PAGE);
        need(mmap(text, PAGE, CODE, MAP_PRIVATE | MAP_FIXED, file, 0) == text);
    } else {
        need(mprotect(copy, PAGE, CODE) == 0);
        need(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text) == text);
    }
}

int main(int argc, char **argv)
{
    move_text(argv[1], argc > 2);
    call_often();
    printf("%d\n", sum);
    return 0;
}
