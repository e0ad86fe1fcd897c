// The plain place of builds.c, in Go.
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"
)

var arrivals int32

//go:noinline
func inner(blocks bool) {
	atomic.AddInt32(&arrivals, 1)
	if blocks {
		syscall.Read(0, make([]byte, 1))
	}
	for atomic.LoadInt32(&arrivals) < 9 {
	}
}

func inlined(blocks bool) {
	inner(blocks)
}

//go:noinline
func outer(name string, blocks bool) {
	runtime.LockOSThread()
	text, _ := syscall.BytePtrFromString(name)
	syscall.Syscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0)
	inlined(blocks)
}

func main() {
	runtime.LockOSThread()
	go outer("r-plain", false)
	go outer("b-plain", true)
	for atomic.LoadInt32(&arrivals) < 2 {
		runtime.Gosched()
	}
	os.Stdout.WriteString("ready\n")
	select {}
}
