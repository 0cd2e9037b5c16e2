// wander returns on another thread than it began on; settled never leaves its own.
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
	for syscall.Gettid() == began {
		go func() {
			runtime.LockOSThread()
			select {}
		}()
		runtime.Gosched()
	}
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
