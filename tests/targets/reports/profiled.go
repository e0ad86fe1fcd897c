// Writes Go's own CPU, block and heap profiles into the current directory.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func churn() (sum int) {
	for cpuTime() < 300*time.Millisecond {
		for i := 0; i < 5000000; i++ {
			sum += i * i % 7
		}
	}
	return
}

//go:noinline
func await() {
	<-time.After(50 * time.Millisecond)
}

func create(name string) *os.File {
	file, err := os.Create(name + ".prof")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.SetBlockProfileRate(1)
	await()
	pprof.Lookup("block").WriteTo(create("block"), 0)
	pprof.StartCPUProfile(create("cpu"))
	churn()
	pprof.StopCPUProfile()
	pprof.Lookup("heap").WriteTo(create("heap"), 0)
}
