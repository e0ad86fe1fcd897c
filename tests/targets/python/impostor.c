/* Exports what CPython does, with a version of VERSION and nothing behind it. */
#include <stdio.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION 0
#endif

const unsigned long Py_Version = VERSION;
void *_PyRuntime[1000] = {[0 ... 999] = _PyRuntime}; /* every list in it is endless */
char PyCode_Type[400];
void PyEval_EvalFrameEx(void);
void _PyEval_EvalFrameDefault(void);

void PyEval_EvalFrameEx(void)
{
}

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

int main(void)
{
    _PyEval_EvalFrameDefault();
}
