/* Runs the exported controller against the exported motor, with no C library. It prints each
 * speed through semihosting, which a debug probe or qemu shows. */

#include "motor.h"

enum { WRITE = 0x04, EXIT = 0x18, FINISHED = 0x20026, FAILED = 0x20023 };

static void ask_host(uintptr_t request, uintptr_t argument)
{
    register uintptr_t r0 __asm__("r0") = request, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(uint32_t number)
{
    static char line[] = "00000000\n";
    for (int i = 8; i--; number >>= 4) line[i] = "0123456789abcdef"[number & 15];
    ask_host(WRITE, (uintptr_t)line);
}

void reset(void)
{
    static uint64_t scratch[MOTOR_SCRATCH / 8];
    static int32_t memory[MOTOR_CONTROL_MEMORY_LEN];
    int32_t wanted = INT32_C(300) << 20, speed = 0, volts = 0;  /* Q12.20 */
    for (int millisecond = 0; millisecond < 500; millisecond++) {
        if (motor_control(memory, wanted, speed, &volts, scratch)) ask_host(EXIT, FAILED);
        if (motor_spin(speed, volts, &speed, scratch)) ask_host(EXIT, FAILED);
        print((uint32_t)speed);
    }
    ask_host(EXIT, FINISHED);
}

/* The core takes its stack and its first instruction from address 0. */
__attribute__((section(".vectors"))) void (*const vectors[])(void) = {(void (*)(void))0x20001000, reset};
