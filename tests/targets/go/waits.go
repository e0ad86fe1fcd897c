// waits MODE [COUNT]: parks goroutines, prints "ready", and then answers each line of input with
// its own runtime.Stack and a line that says "end".
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var left, right, busy sync.Mutex
var table sync.RWMutex
var never = make(chan int)

func receive() { <-never }

//go:noinline
func awaitOrders() { receive() }

//go:noinline
func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}

//go:noinline
func nap() { time.Sleep(time.Hour) }

//go:noinline
func join(group *sync.WaitGroup) { group.Wait() }

//go:noinline
func readPipe(pipe *os.File) { pipe.Read(make([]byte, 1)) }

//go:noinline
func cross(first, second *sync.Mutex, both *sync.WaitGroup) {
	first.Lock()
	both.Done()
	both.Wait()
	second.Lock()
}

//go:noinline
func lookUp() { table.RLock() }

//go:noinline
func takeTurns() {
	for {
		busy.Lock()
		time.Sleep(20 * time.Millisecond)
		busy.Unlock()
	}
}

// The goroutine parks only at the bottom of calls that alternate.
//
//go:noinline
func ping(depth int) {
	if depth == 0 {
		time.Sleep(100 * time.Microsecond)
	} else {
		pong(depth - 1)
	}
}

//go:noinline
func pong(depth int) {
	var padding [200]byte
	ping(depth)
	runtime.KeepAlive(&padding)
}

func churn(seed int) {
	for i := seed; ; i++ {
		ping(i * 7 % 40)
	}
}

// A collection shrinks stacks, and so moves them.
func collect() {
	for {
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
	}
}

func startIdle(count int) {
	for i := 0; i < count; i++ {
		go awaitOrders()
	}
	var group sync.WaitGroup
	group.Add(1)
	reader, writer, _ := os.Pipe()
	go choose(never, make(chan int))
	go func() { nap(); writer.Close() }()
	go join(&group)
	go readPipe(reader)
}

func main() {
	count := 3
	if len(os.Args) > 2 {
		count, _ = strconv.Atoi(os.Args[2])
	}
	switch os.Args[1] {
	case "idle":
		startIdle(count)
	case "deadlock":
		var both sync.WaitGroup
		both.Add(2)
		go cross(&left, &right, &both)
		go cross(&right, &left, &both)
		table.Lock()
		go lookUp()
	case "queue":
		for i := 0; i < count; i++ {
			go takeTurns()
		}
	case "churn":
		go collect()
		for i := 0; i < count; i++ {
			go churn(i)
		}
	}
	fmt.Println("ready")
	for {
		if n, _ := syscall.Read(0, make([]byte, 64)); n <= 0 {
			return
		}
		text := make([]byte, 1<<20)
		fmt.Printf("%s\nend\n", text[:runtime.Stack(text, true)])
	}
}
