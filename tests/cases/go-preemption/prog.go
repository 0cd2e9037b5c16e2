// spin ends only after a collection, which cannot finish until a signal has preempted spin.
package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"syscall"
)

var spinning int32

func events(n int) {
	for i := 0; i < n; i++ {
		syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0)
	}
}

//go:noinline
func spin() {
	events(2)
	atomic.StoreInt32(&spinning, 1)
	for atomic.LoadInt32(&spinning) == 1 {
	}
	events(3)
}

func collect() {
	for atomic.LoadInt32(&spinning) == 0 {
		runtime.Gosched()
	}
	events(10)
	runtime.GC()
	atomic.StoreInt32(&spinning, 0)
}

func main() {
	runtime.LockOSThread()
	for round := 0; round < 3; round++ {
		go collect()
		spin()
		events(4)
		fmt.Println(round)
	}
}
