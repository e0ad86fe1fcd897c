// Threads that stay in C called from Go, or in Go called back from that C.
package main

/*
#include <sys/prctl.h>
#include <unistd.h>

void callBack(int blocks);

static __attribute__((noinline)) void in_c(const char *name) {
	char byte;
	int blocks = name[0] == 'b';
	prctl(PR_SET_NAME, name);
	if (name[2] == 'g')
		callBack(blocks);
	while (!blocks || read(0, &byte, 1))
		__asm__ volatile("");
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
)

var sink int

//go:noinline
func inner(blocks bool) {
	if blocks {
		syscall.Read(0, make([]byte, 1))
	}
	for sink >= 0 {
		sink = 1
	}
}

//export callBack
func callBack(blocks C.int) {
	inner(blocks != 0)
}

//go:noinline
func outer(name string) {
	runtime.LockOSThread()
	C.in_c(C.CString(name))
}

func main() {
	runtime.LockOSThread()
	for _, name := range []string{"r-c", "b-c", "r-go", "b-go"} {
		go outer(name)
	}
	os.Stdout.WriteString("ready\n")
	select {}
}
