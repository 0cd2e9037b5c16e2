// The first instruction of load faults in every call, and the panic is recovered.
package main

import "syscall"

//go:noinline
func load(p *int) int { return *p }

//go:noinline
func try() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	load(nil)
	return false
}

func main() {
	for i := 0; i < 10; i++ {
		if try() {
			syscall.Getppid()
		}
	}
}
