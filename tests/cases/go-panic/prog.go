// The deferred function runs on top of the frames that panicked, so it makes no events.
package main

import (
	"fmt"
	"runtime"
	"syscall"
)

func events(n int) {
	for i := 0; i < n; i++ {
		syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0)
	}
}

//go:noinline
func risky(x int) int {
	events(2)
	if x%3 == 2 {
		panic("refused")
	}
	events(4)
	return x
}

//go:noinline
func relay(x int) int {
	events(1)
	r := risky(x)
	events(5)
	return r + 1
}

//go:noinline
func guard(x int) (r int) {
	defer func() {
		if recover() != nil {
			r = -1
		}
	}()
	return relay(x)
}

func main() {
	runtime.LockOSThread()
	for i := 0; i < 6; i++ {
		r := guard(i)
		events(3)
		fmt.Println(r)
	}
}
