// wander makes 2 events, and returns on another thread than it began on; settled makes 1.
package main

import (
	"fmt"
	"runtime"
	"syscall"
)

// Another goroutine takes this thread for itself and blocks, so this one must resume elsewhere.
//
//go:noinline
func wander() bool {
	began := syscall.Gettid()
	settled()
	for syscall.Gettid() == began {
		go func() {
			runtime.LockOSThread()
			select {}
		}()
		runtime.Gosched()
	}
	settled()
	return true
}

//go:noinline
func settled() {
	syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0)
}

func main() {
	runtime.GOMAXPROCS(1)
	fmt.Println(wander())
	runtime.LockOSThread()
	settled()
	settled()
}
