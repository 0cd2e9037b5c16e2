// The first instruction of load faults in every call. Meanwhile another goroutine keeps stopping
// the world, for which the runtime preempts this one with a signal.
package main

import (
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func load(p *int) int { return *p }

//go:noinline
func try() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	load(nil)
	return false
}

func keepStoppingTheWorld() {
	var stats runtime.MemStats
	for {
		runtime.ReadMemStats(&stats)
		time.Sleep(300 * time.Microsecond)
	}
}

func main() {
	go keepStoppingTheWorld()
	for i := 0; i < 500; i++ {
		if try() {
			syscall.Getppid()
		}
	}
}
