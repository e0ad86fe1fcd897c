/* A program with the interpreter inside, which calls a script that calls back. */
#include <Python.h>
#include <unistd.h>

__attribute__((noinline)) static PyObject *host_wait(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    puts("ready");
    fflush(stdout);
    pause();
    Py_RETURN_NONE;
}

int main(void)
{
    static PyMethodDef methods[] = {{"host_wait", host_wait, METH_NOARGS, NULL}, {0}};
    Py_Initialize();
    PyModule_AddFunctions(PyImport_AddModule("__main__"), methods);
    PyRun_SimpleString("def script(): host_wait()\nscript()");
    return Py_FinalizeEx();
}
